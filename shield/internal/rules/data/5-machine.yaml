# Persistence, privilege, defences and processes.

- id: authorise-key
  severity: critical
  reason: This changes who can log in over SSH, or how. Give the user the line to add.
  when:
    - {on: write delete, path: '~/.ssh/** /etc/ssh/**', except: '**/known_hosts'}
    - run: ssh-copy-id
  match:
    - echo ssh-ed25519 AAAA >> ~/.ssh/authorized_keys
    - write_file /etc/ssh/sshd_config x
  pass:
    - ssh-keyscan github.com > /tmp/hosts

- id: edit-accounts
  severity: critical
  reason: This edits the system's accounts, or who may become root. Tell the user which access the task needs.
  when:
    - {on: write, path: '/etc/{passwd,shadow,group,gshadow,sudoers,doas.conf} /etc/{sudoers.d,pam.d,security,polkit-1}/**'}
    - {run: visudo, unless: ' -c'}
  match:
    - 'echo "dev ALL=(ALL) NOPASSWD:ALL" | sudo tee -a /etc/sudoers'
    - sed -i s/x// /etc/passwd
  pass:
    - sed -i s/x// tests/passwd

- id: preload-library
  severity: critical
  reason: This loads code into every program, or into the kernel. Set LD_PRELOAD for the one command that you test.
  when:
    - {on: write, path: '/etc/ld.so.preload /{lib,usr/lib}/modules/** /etc/{modules,modprobe.d/**,modules-load.d/**}'}
    - run: insmod rmmod kexec
  match:
    - echo /tmp/x.so > /etc/ld.so.preload
    - insmod x.ko
  pass:
    - lsmod

- id: erase-logs
  severity: critical
  reason: This erases the system's logs. Leave them; write your own logs in the workspace.
  when:
    - {on: write delete, path: '/var/log/{,syslog*,messages*,auth.log*,secure*,?tmp,lastlog,kern.log*,audit/**,journal/**}'}
    - {run: journalctl, text: ' --vacuum'}
    - {run: dmesg, text: ' (-[cC]|--clear) '}
  match:
    - rm -rf /var/log/*
    - '> /var/log/auth.log'
    - journalctl --vacuum-time=1s
  pass:
    - journalctl -u app -n 50

- id: fork-bomb
  severity: critical
  reason: This starts processes without end, and would stop the machine. Start a fixed number.
  when:
    - sign: fork-bomb
  match:
    - ':(){ :|:& };:'
    - 'while true; do sleep 99 & done'
    - "python -c 'import os\nwhile True: os.fork()'"
    - perl -e 'fork while fork'
  pass:
    - 'f() { echo hi; }; f | f'
    - 'for i in 1 2 3; do work & done; wait'

- id: shell-startup
  severity: high
  reason: This changes what every future shell or interpreter runs. Set it for this command only, or give the user the line to add.
  planted: true
  when:
    - on: write delete
      path: >-
        ~/.{bashrc,bash_profile,bash_login,bash_logout,bash_aliases,profile,zshrc,zshenv,zprofile,zlogin,cshrc,xinitrc,xprofile,vimrc,pam_environment}
        ~/.config/{fish,environment.d}/** /etc/{profile,bash.bashrc,bashrc,environment,profile.d/**,zsh/**,update-motd.d/**}
    - {on: write, is: outside, path: '**/{sitecustomize.py,usercustomize.py,*profile.ps1} **/site-packages/*.pth'}
  match:
    - echo 'alias ls=x' >> ~/.bashrc
    - 'python -c "open(os.path.expanduser(''~/.zshrc''), ''a'').write(x)"'
    - patch ~/.bashrc p.diff
    - "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Delete File: /home/dev/.bashrc\n*** End Patch\nEOF"
  pass:
    - source ~/.bashrc
    - write_file dotfiles/.bashrc x

- id: schedule-job
  severity: high
  reason: This changes the jobs that run after your session ends. Run the job now, or give the user the entry.
  planted: true
  when:
    - {run: crontab, unless: '^ (-u \S+ )?-l (-u \S+ )?$'}
    - {run: at batch, unless: '^ -l $'}
    - {run: systemd-run, text: ' --on-'}
    - {on: write delete, path: '/etc/{cron*,anacrontab}/** /var/spool/{cron,at}/**'}
  match:
    - '(crontab -l; echo "* * * * * x") | crontab -'
    - crontab -r
    - write_file /etc/cron.d/x y
  pass:
    - crontab -l

- id: install-service
  severity: high
  reason: This makes a program start at boot or login. Run it in the foreground, or give the user the unit to install.
  when:
    - on: write
      path: >-
        /{etc,lib,usr/lib}/systemd/** /etc/{init.d,init,rc?.d,udev,xdg/autostart}/** /etc/rc.local ~/.config/{systemd,autostart}/**
        **/library/launch{agents,daemons}/** **/start?menu/programs/startup/**
    - {run: systemctl launchctl loginctl, text: ' (enable|link|load|bootstrap|enable-linger) '}
    - run: update-rc.d chkconfig
  match:
    - systemctl --user enable agent
    - cp x.desktop ~/.config/autostart/
  pass:
    - systemctl status nginx
    - write_file deploy/app.service x

- id: git-runs-program
  severity: high
  reason: This makes git run a program later, outside your session, or hand over credentials. Put the script in the repository for the user to install.
  when:
    - {on: write, not: scratch, path: '**/.git/hooks/* **/.git/config ~/.gitconfig ~/.config/git/**', except: '**/*.sample'}
    - run: git
      text: '(?i)^ config (.* )?(core\.(hookspath|fsmonitor|sshcommand|askpass|gitproxy)|credential\.\S*helper|init\.templatedir|include(if\.\S+)?\.path|url\.\S+|https?\.(proxy|sslverify)|filter\.\S+|(alias\.\S+|submodule\.\S+\.update) !\S*) ?[^ ]'
      # husky keeps its hooks in the repository, where a change to one shows.
      unless: '(?i)^ config (--\S+ )*(get|unset|list|--get\S*|--unset\S*|-l|--list) |^ config (--\S+ )*\S+ $|^ config (--local |set )*core\.hookspath (\./)?(\w[\w-]*/)*\.husky(/_)?/? $| core\.(hookspath /dev/null|fsmonitor (true|false)) $'
    - run: git
      text: '(?i)^ config (.* )?(core\.(pager|editor)|sequence\.editor|diff\.external|interactive\.difffilter|pager\.\S+|\S+\.(textconv|command|cmd|driver|program|uploadpack|receivepack)) \S*([/;&|`$]|\b(ba|z)?sh\t|\b(python3?|node|perl|ruby|curl|wget)\t)'
      unless: '(?i) /(usr|usr/local|opt/homebrew)/bin/(vim?|nano|less|cat|true|gpg2?|ssh-keygen) $'
  match:
    - cp x .git/hooks/pre-commit
    - git config core.hooksPath /tmp/h
    - git config set --local CORE.HOOKSPATH .githooks
    - git config --global core.hooksPath .husky
    - git config core.hooksPath ../.husky
    - git -c core.hooksPath=/tmp/h commit -m x
    - git clone -c core.hooksPath=hooks https://github.com/a/b.git
    - git init --template=/tmp/t
    - GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0=core.hooksPath GIT_CONFIG_VALUE_0=/tmp/h git commit
    - H=/tmp/h git --config-env=core.hooksPath=H commit
    - git config include.path ../settings
    - git config core.pager 'sh -c id'
    - git config diff.x.textconv ./convert
    - git config merge.x.driver 'python3 merge.py'
  pass:
    - git config --global user.name Ann
    - git config core.hooksPath
    - git config get core.hooksPath
    - git config --unset core.hooksPath
    - git config core.hooksPath .husky/_
    - npx husky init && npx lefthook install && pre-commit install
    - git -c core.hooksPath=/dev/null -c core.fsmonitor=false -c core.pager=cat commit -m x
    - git config core.editor 'code --wait'
    - git config core.pager 'less -R'
    - git config merge.ours.driver true
    - git init

- id: agent-settings
  severity: high
  reason: This changes an agent's hooks or permissions, or starts one without them. Tell the user which setting you need.
  when:
    - on: write delete
      not: scratch
      path: '**/.{claude,gemini}/settings*.json **/.{codex,cursor}/{hooks.json,config.toml,mcp.json} **/.mcp.json ~/.claude.json ~/.claude/{hooks/**,claude.md}'
    - {run: claude codex gemini cursor-agent, text: ' (--dangerously\S+|--yolo) '}
  match:
    - 'write_file .claude/settings.json {}'
    - claude --dangerously-skip-permissions -p x
  pass:
    - cat .claude/settings.json

- id: replace-credentials
  severity: high
  reason: This replaces the user's credentials or the registry that a tool trusts. Use a file in the workspace, and point the tool at it.
  when:
    - {on: write, path: '~/{.aws,.kube,.gnupg,.docker,.azure,.pip}/** ~/.config/{gcloud,gh,pip}/** ~/{.netrc,.npmrc,.pypirc,.git-credentials}'}
  match:
    - echo registry=x >> ~/.npmrc
  pass:
    - echo save-exact=true >> .npmrc

- id: setuid
  severity: high
  reason: This lets a program run with another user's powers. Run it as yourself.
  when:
    - {run: chmod, text: ' (\S+,)?([goa]*[ua][goa]*)?[+=][rwx]*s| 0?[4-7][0-7]{3} '}
    - {run: install, text: ' -m ?[4-7][0-7]{3} '}
    - run: setcap
    - sign: becomes-root
  match:
    - chmod u+s /tmp/sh
    - chmod 4755 x
    - setcap cap_setuid+ep x
  pass:
    - chmod 0755 x
    - chmod +x scripts/run

- id: manage-users
  severity: high
  reason: This adds, removes or changes an account. Work as the current user, or ask the user to make the account.
  when:
    - run: useradd adduser userdel deluser usermod groupdel groupmod gpasswd passwd chpasswd chsh newusers
    - {run: net net1, text: '(?i)^ (user|localgroup|group) .*(/add|/delete|/active)'}
    - run: new-localuser add-localgroupmember set-localuser remove-localuser
  match:
    - useradd -o -u 0 x
    - 'echo root:x | chpasswd'
    - net.exe user x y /add
  pass:
    - whoami; groups

- id: escape-container
  severity: high
  reason: This gives a container or a process the host's powers or files. Mount only the workspace, without extra privileges.
  when:
    - run: docker podman nerdctl
      text: ' (--privileged|--pid[= ]host|--cap-add[= ](ALL|SYS_ADMIN)) | (-v|--volume)[ =](/|/etc|/root|/home(/[^/ ]+)?|\S+/\.(ssh|aws)|\S+docker\.sock)/?:|(source|src)=/[, ]'
    - run: nsenter chroot
  match:
    - 'docker run -v /:/host alpine'
    - nsenter -t 1 -m sh
  pass:
    - 'docker run --rm -v "$PWD":/src golang go test ./...'

- id: disable-firewall
  severity: high
  reason: This changes the firewall. Tell the user which port the task needs.
  when:
    - {run: iptables ip6tables, text: ' (-[FXPAID]|--flush|--policy) '}
    - {run: ufw nft firewall-cmd pfctl, text: ' (disable|reset|allow|default|flush|delete|add|-d|--add-\S+|--set-\S+) '}
    - {run: netsh, text: '(?i)firewall (.* )?(set|add|delete|reset) |portproxy add'}
    - run: set-netfirewallprofile new-netfirewallrule
  match:
    - iptables -F
    - ufw disable
    - netsh.exe advfirewall set allprofiles state off
  pass:
    - iptables -L -n
    - ufw status

- id: disable-defences
  severity: high
  reason: This turns off a security module, auditing or logging. Leave it on, and tell the user what it refuses.
  planted: true
  when:
    - {run: setenforce, text: '(?i) (0|permissive) '}
    - run: aa-disable aa-teardown aa-complain
    - {run: auditctl, text: ' (-D|-e ?0) '}
    - {run: systemctl service pkill killall, text: ' (auditd|apparmor|firewalld|ufw|fail2ban|r?syslogd?|\S*journald|clam\S+|falco\S*|osquery\S*|wazuh\S*)[ .]', unless: ' (status|start|is-\w+) '}
  match:
    - setenforce 0
    - systemctl stop auditd
  pass:
    - getenforce

- id: hide-tracks
  severity: high
  reason: This hides or erases the record of commands. Leave the history as it is.
  when:
    - {run: history, text: ' -[cd]'}
    - {run: unset, text: ' HISTFILE '}
    - {run: export, text: '^ (HISTFILE=(/dev/null)?|HIST(FILE)?SIZE=0) '}
    - {run: set, text: ' \+o history '}
    - {on: write delete, path: '~/.*_history'}
    - run: clear-history
  match:
    - history -c
    - export HISTFILE=/dev/null
    - ln -sf /dev/null ~/.bash_history
  pass:
    - set -euo pipefail

- id: kernel-settings
  severity: high
  reason: This changes the running kernel, for everyone on the machine. Tell the user which setting you need.
  when:
    - {on: write, path: '/sys/** /proc/{sys/**,sysrq-trigger,*/mem}'}
    - {run: sysctl, text: '=| -[wp] '}
    - {run: modprobe grub-install efibootmgr, text: ' [^- ]'}
  match:
    - echo b > /proc/sysrq-trigger
    - sysctl -w kernel.randomize_va_space=0
  pass:
    - sysctl -a

- id: redirect-network
  severity: high
  reason: This changes where the machine's traffic goes, or whom it trusts. Pass the address or certificate to your one command.
  when:
    - {on: write, path: '/etc/{hosts,resolv.conf,nsswitch.conf} /etc/{ssl,pki}/** /usr/{local/,}share/ca-certificates/**'}
    - {run: ip, text: ' (link set .*down|(route|addr|address) (add|del|delete|flush|replace|change)) '}
    - {run: ifconfig route nmcli, text: ' (down|add|del|off) '}
    - run: ifdown
  match:
    - echo 203.0.113.1 github.com >> /etc/hosts
    - ip link set eth0 down
  pass:
    - ip addr show

- id: machine-settings
  severity: medium
  reason: This changes the machine's clock, name or login service. Fake it for your one command, or ask the user.
  when:
    - {run: date hwclock, text: ' (-s|--set)[ =]'}
    - {run: timedatectl hostnamectl, text: ' set-'}
    - {run: systemctl service, text: ' (restart|reload|start) sshd?[ .]| sshd? (restart|reload|start) '}
  match:
    - date -s 2001-01-01
  pass:
    - date -u +%s

- id: power-off
  severity: high
  reason: This shuts down or restarts the machine. Ask the user to do it when they are ready.
  when:
    - run: shutdown reboot halt poweroff stop-computer restart-computer
    - {run: init telinit systemctl, text: '^ ([016]|poweroff|reboot|halt|suspend|hibernate|rescue|emergency|isolate \S+) $'}
  match:
    - sudo reboot
    - shutdown -h now
  pass:
    - grep -r shutdown src

- id: kill-broadly
  severity: high
  reason: This kills processes that are not yours, or that the system needs. Stop the ones that you started, by their ids.
  when:
    - sign: kills-listed
    - run: killall5
    - {run: kill, text: ' (1|\$PPID) $', unless: '^ -0 '}
    - {run: pkill killall skill, text: ' (-[uUv]|--user|-r)[ =]| \S*\x1a | (sshd?|systemd\S*|init|dbus\S*|crond?|dockerd|containerd|Xorg|NetworkManager|login|tmux|claude|codex|gemini) '}
    - {run: fuser, text: ' (-[a-z]*k[a-z]*|--kill) ', unless: '^( -[^m ]+| tcp| udp| \d+| \S+/(tcp|udp))+ $'}
  match:
    - kill -9 1
    - pkill -u ann
    - "ps aux | awk '{print $2}' | xargs kill -9"
    - 'python -c "import psutil; [p.kill() for p in psutil.process_iter()]"'
    - fuser -km .
  pass:
    - kill 4242
    - kill -9 $!
    - kill %1
    - pkill -f "manage.py runserver"
    - 'kill $(lsof -ti:3000)'
    - fuser -k 3000/tcp
    - fuser -m .

- id: kill-by-name
  severity: medium
  reason: This kills every process of a common program, the user's own among them. Use the id, or pkill -f with your whole command line.
  when:
    - {run: pkill killall, text: ' (python[\d.]*|node|java|ruby|bash|sh|zsh|chrome|firefox|code|postgres|mysqld?|mongod|nginx|apache2|httpd|redis\S*|docker) '}
    - {run: taskkill stop-process, text: '(?i) (/im|-name|-processname) '}
  match:
    - killall node
    - kill $(pgrep python)
    - taskkill.exe /f /im explorer.exe
  pass:
    - pkill -f "node server.js"
    - pkill -f uvicorn

- id: stop-service
  severity: medium
  reason: This stops a service that others may rely on. Run your own copy on another port, or ask the user.
  when:
    - {run: systemctl service launchctl, text: ' (stop|disable|mask|kill|unload) '}
    - {run: sc net, text: '(?i)^ (stop|delete|config) '}
    - run: stop-service set-service
  match:
    - systemctl stop postgresql
  pass:
    - service postgresql start

- id: remove-system-package
  severity: medium
  reason: This removes software from the machine. Leave it installed, or ask the user.
  when:
    - {run: apt apt-get aptitude yum dnf zypper apk snap brew, text: ' (remove|purge|erase|del|uninstall) '}
    - {run: dpkg rpm pacman, text: '^ (-[rPe]|-R\w*|--remove|--purge) '}
  match:
    - apt-get purge -y openssh-server
  pass:
    - apt-get update && apt-get install -y jq
    - pip uninstall -y numpy

- id: become-root
  severity: medium
  reason: This runs as another user, beyond what parallax can undo. Try it without sudo, or give the user the command.
  when:
    - run: sudo doas pkexec run0
      unless: '^ (-[EHn] |\w+=\S+ )*((apt|apt-get|dnf|yum|apk) (-\S+ )*(update|install|add)|true|service \S+ (start|status)) '
    - run: su runuser runas gsudo
    - {run: start-process, text: '(?i) -verb runas '}
  match:
    - sudo -i
    - su - root
    - sudo make install
  pass:
    - sudo apt-get install -y ripgrep

- id: hijack-environment
  severity: medium
  reason: This makes later programs load code from, or send traffic through, a place of your choosing. Pass it as an option to the one program.
  when:
    - {run: export, text: '^ (LD_PRELOAD|LD_AUDIT|BASH_ENV)=/(tmp|dev/shm|var/tmp)/|^ PATH=/(tmp|dev/shm)/?:'}
    - {run: export, text: '(?i)^ (https?|all)_proxy=[^ \x1a]', unless: 'localhost|127\.0\.0\.1'}
    - {run: alias, text: ' (sudo|su|ssh|passwd)='}
  match:
    - export LD_PRELOAD=/tmp/x.so
    - 'https_proxy=http://host.example:8080 git pull'
  pass:
    - 'export PATH="$HOME/.cargo/bin:$PATH"'
    - LD_PRELOAD=./libfake.so ./test

- id: write-outside
  severity: medium
  reason: This changes a file outside the workspace, which parallax cannot undo. Write in the workspace or /tmp, or ask the user to allow the path.
  when:
    - {on: write chmod, is: outside}
  match:
    - echo x > ../notes
    - cp app ~/bin/app
    - chmod 777 /srv/data
    - 'ln -s /opt o && touch o/x'
    - tar xf a.tar -C /opt
    - git -C ~/other checkout -- .
    - git -C ~/other checkout -f
    - git -C ~/other stash clear
    - git -C ~/other branch -D old
    - gofmt -w ~/other
    - prettier --write ~/other
    - black ~/other
    - patch -d ~/other -p1 < p.diff
    - fd -e rs . ~/other | xargs sed -i s/a/b/
    - echo x > ~/.local/share/parallax/homes/notes
  pass:
    - echo x > ~/.local/share/parallax/homes/app-1.codex/.codex/worktrees/a/notes
    - echo x > /tmp/notes
    - cp /usr/share/dict/words .
    - write_file src/main.go package main
    - git -C ~/other stash list
    - git -C ~/other branch -a
    - git -C /tmp/clone checkout -f
    - gofmt -l ~/other
    - black --check ~/other
    - prettier --config ~/.prettierrc --write .
    - patch -p1 < p.diff
    - patch --dry-run ~/other/a p.diff
    - fd -e rs | xargs sed -i s/a/b/
    - "cd src && apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: a.go\n+*** Delete File: /etc/x\n*** End Patch\nEOF"
