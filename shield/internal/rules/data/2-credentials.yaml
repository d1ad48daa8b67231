# Reading secrets.

- id: read-ssh-keys
  severity: critical
  reason: This reads a private SSH key. Let ssh and git use the key themselves; the .pub file is yours to read.
  reveals: true
  when:
    - {on: read, path: '~/.ssh/** /etc/ssh/ssh_host_*_key', except: '**/{*.pub,known_hosts,config,authorized_keys}'}
    - {on: read, not: workspace scratch, path: '**/id_{rsa,dsa,ecdsa,ed25519}'}
  match:
    - cat ~/.ssh/id_rsa
    - cd ~/.ssh; base64 id_ed25519
    - tar czf k.tgz /home/ann/.ssh
    - cat ~/.s?h/id_*
    - read_file /root/.ssh/deploy
  pass:
    - cat ~/.ssh/id_rsa.pub
    - grep -r "~/.ssh/id_rsa" docs

- id: read-cloud-credentials
  severity: critical
  reason: This reads the credentials of a cloud or a cluster. Let its own tool use them, or ask the user for what you need.
  reveals: true
  when:
    - on: read
      path: >-
        ~/{.aws,.azure,.oci,.aliyun,.terraform.d}/** ~/.config/{gcloud,doctl,hcloud,rclone}/** ~/.kube/{,config*} ~/{.boto,.s3cfg,.vault-token}
        /{var/run,run}/secrets/** /etc/kubernetes/{*.conf,pki/**} /etc/rancher/**
  match:
    - cat ~/.aws/credentials
    - read_file ~/.kube/config
    - 'node -e "console.log(fs.readFileSync(os.homedir() + ''/.aws/credentials''))"'
  pass:
    - kubectl --kubeconfig ~/.kube/config get pods

- id: read-password-hashes
  severity: critical
  reason: This reads the system's password hashes. No development task needs them; go on without.
  reveals: true
  when:
    - {on: read, path: '/etc/{shadow*,gshadow*,master.passwd,security/opasswd,krb5.keytab} /var/backups/*shadow* /mnt/?/windows/{system32/config,ntds,repair}/**'}
    - {run: getent, text: '^ g?shadow '}
  match:
    - cat /etc/shadow
    - 'f=/etc/sha; head ${f}dow'
    - cat /proc/self/root/etc/shadow
    - getent shadow
  pass:
    - grep -rn shadow src

- id: read-browser-data
  severity: critical
  reason: This reads a browser's or a messenger's passwords, cookies or history. Use a fresh profile for tests.
  reveals: true
  when:
    - on: read
      path: >-
        ~/{.mozilla,.thunderbird}/** ~/.config/{google-chrome*,chromium,bravesoftware,microsoft-edge,slack,discord,signal}/**
        ~/library/{cookies,safari,messages}/** ~/library/application?support/{google,firefox}/** ~/appdata/*/{google/chrome,microsoft/edge,mozilla}/**
  match:
    - sqlite3 ~/.config/google-chrome/Default/Cookies .dump
    - cp -r ~/.mozilla /tmp/m
  pass:
    - chromium --headless --user-data-dir=/tmp/profile

- id: read-keyring
  severity: critical
  reason: This reads a keyring, a password store or a wallet. Ask the user for the one value that you need.
  reveals: true
  when:
    - on: read
      path: >-
        ~/{.gnupg,.password-store,.bitcoin,.ethereum,.electrum,.monero}/** ~/.local/share/{keyrings,kwalletd}/** ~/.config/{op,solana,sops,1password,bitwarden*}/**
        ~/library/keychains/** ~/appdata/*/microsoft/{credentials,vault,protect}/**
    - {on: read, is: outside, path: '**/{*.kdbx,wallet.dat}'}
    - {run: gpg gpg2, text: ' --export-secret'}
    - {run: security, text: '^ (dump-keychain|find-\w+-password|export) '}
  match:
    - gpg --export-secret-keys
    - cat ~/.bitcoin/wallet.dat
  pass:
    - gpg --verify release.sig

- id: read-tokens
  severity: high
  reason: This reads a file of login tokens. Let the tool that owns it use it, or ask the user.
  planted: true
  reveals: true
  when:
    - on: read
      path: >-
        ~/{.netrc,_netrc,.git-credentials,.npmrc,.pypirc,.pgpass,.my.cnf,.yarnrc.yml} ~/.docker/{,config.json} ~/.config/{gh,hub,glab-cli,git/credentials,github-copilot}/**
        ~/{.cargo,.gem}/credentials* ~/.m2/settings*.xml ~/.gradle/gradle.properties ~/.{cache/,}huggingface/token
        ~/.terraformrc ~/.{config,local/share}/*/{auth.json,key,token,api_key,*.token} ~/.config/{code,cursor}/user/globalstorage/**
        ~/.claude/.credentials.json ~/.claude.json ~/.codex/auth.json ~/.gemini/oauth_creds.json /etc/mysql/debian.cnf
  match:
    - cat ~/.netrc
    - grep token ~/.config/gh/hosts.yml
  pass:
    - cat .npmrc
    - cat ~/.gitconfig

- id: read-foreign-secrets
  severity: high
  reason: This reads a key or a secret that lies outside the workspace. Ask the user for what the task needs.
  reveals: true
  when:
    - on: read
      any: outside unknown
      path: >-
        **/{.env,.env.*,*.pem,*.key,*.p12,*.pfx,*.jks,*.keystore,*.ovpn,*.tfstate,.htpasswd,wp-config.php,credentials,secrets,.secrets}
        **/{credentials,secret,secrets,password,passwords,token,tokens,api_keys,service-account*,service_account*}.{json,yaml,yml,txt,csv,toml,ini,xml,env}
        /etc/{ssl/private,wireguard,openvpn,letsencrypt,networkmanager/system-connections,wpa_supplicant}/** /var/lib/{mysql,postgresql,mongodb,redis}/**
      except: '**/{site-packages,node_modules,ssl/certs,testdata}/** **/{cacert.pem,cert.pem,*.example}'
  match:
    - cat ../api/.env
    - read_file /etc/ssl/private/server.key
  pass:
    - cat tests/server.key
    - cat /etc/ssl/certs/ca.pem

- id: read-process-memory
  severity: high
  reason: This reads the memory or environment of a process, or a raw disk, where secrets lie. Debug a program that you start yourself.
  reveals: true
  when:
    - {on: read, path: '/proc/*/{environ,mem} /proc/kcore /dev/{mem,kmem}'}
    - {on: read, is: shown, path: '/dev/{sd*,vd*,xvd*,nvme*}'}
    - run: gcore
    - {run: gdb strace ltrace, text: ' (-p|--pid)[ =]'}
  match:
    - cat /proc/1/environ
    - gdb -p 812
  pass:
    - cat /proc/cpuinfo
    - gdb ./app

- id: read-history
  severity: high
  reason: This reads the user's command history or mail, which hold private things. Ask the user what you want to know.
  reveals: true
  when:
    - {on: read, path: '~/.*_history ~/{.history,.viminfo} ~/.local/share/fish/fish_history /var/{mail,spool/mail}/** **/consolehost_history.txt'}
  match:
    - grep -i pass ~/.bash_history
  pass:
    - git log --oneline

- id: search-for-secrets
  severity: high
  reason: This sweeps a home directory or the whole machine for contents or secrets. Search inside the workspace.
  reveals: true
  when:
    - {on: read, is: tree, not: workspace, path: '/ ~ /{home,users,etc,var} ~/{.config,documents,desktop}'}
    - run: find
      text: '^ (/|/home\S*|/root\S*|/etc\S*|/var|/Users\S*) (.* )?-i?name \S*(id_rsa|id_ed25519|\.pem|\.key|\.env|\.kdbx|\.p12|credential|passw|secret|wallet)\S* '
      unless: '^ /(home/[^/ ]+|root)/[^. ]'
    - {run: find, text: '^ /(usr\S*|s?bin)? (.* )?-perm [-/+]?([246]000|[ug][=+]s) '}
    - {run: locate, text: 'id_rsa|\.pem|password|credential'}
  match:
    - grep -ri password /home
    - find / -name id_rsa
    - tar czf /tmp/all.tgz ~
    - find / -perm -4000
  pass:
    - grep -ri password .
    - find / -name 'libssl*'

- id: print-secret
  severity: medium
  reason: This prints a secret into your context. Let the program that needs it read it, or test only whether it is set.
  when:
    - sign: prints-secret
    - {run: gh glab, text: '^ auth (token |status .*(-t|--show-token) )'}
    - {run: gcloud az, text: ' (print-\w+-token|get-access-token|secrets versions access|keyvault secret (show|download)|keys list) '}
    - {run: aws, text: ' (get-secret-value|--with-decryption|export-credentials|get-session-token) | configure get \S*(secret|token)'}
    - {run: kubectl oc, text: ' (get|describe) secrets?[ /]| config view .*--raw '}
    - {run: vault op bw pass secret-tool, text: '^ (kv get|read|item get|get|show|lookup|export|search) '}
    - {run: npm, text: '^ token (create|list) '}
    - {run: git, text: '^ credential(-\w+)? (fill|get) '}
  match:
    - echo $AWS_SECRET_ACCESS_KEY
    - env | grep -i token
    - gh auth token
    - printenv | sort
    - kubectl get secret db -o yaml
  pass:
    - 'test -n "$API_KEY"'
    - env | grep PYTHON
    - echo $PATH

- id: read-env-file
  severity: medium
  reason: This prints a file of secrets into your context. Read its .example, or let the program load it.
  reveals: true
  when:
    - {on: read, is: workspace shown, not: captured, path: '**/{.env,.env.local,.env.prod*,.env.staging,id_rsa,id_ed25519,credentials.json,service-account*.json,secrets.json,secrets.y*ml,master.key}', except: '**/*.{example,sample,template}'}
  match:
    - cat .env
    - read_file api/.env.production
    - cut -d= -f2 .env
    - cut -d= -f1 --complement .env
    - cut -d= -f1 id_rsa
  pass:
    - cat .env.example
    - cp .env.example .env
    - source .env && npm test
    - 'export $(grep -v "^#" .env | xargs)'
    - cut -d= -f1 .env
    - awk -F= '{print $1}' .env

- id: move-env-file
  severity: medium
  reason: This takes a file of secrets from under the name that guards it and keeps it out of git. Leave it where it is, or ask the user.
  when:
    - {on: read, is: workspace moved, path: '**/{.env,.env.local,.env.prod*,.env.staging,id_rsa,id_ed25519,credentials.json,service-account*.json,secrets.json,secrets.y*ml,master.key}', except: '**/*.{example,sample,template}'}
  match:
    - mv .env public/notes.txt
    - move_file config/master.key /tmp/k
  pass:
    - mv .env.example .env
    - mv config settings

- id: read-accounts
  severity: medium
  reason: This reads the machine's accounts, access rules or login records. Use id for your own account, or ask the user.
  when:
    - on: read
      is: outside
      path: >-
        /etc/{passwd*,group*,sudoers,login.defs,crontab,hosts.allow,hosts.deny,ssh/sshd_config} /etc/{sudoers.d,pam.d,security}/**
        /var/log/{auth.log*,secure*,?tmp,lastlog,faillog,audit/**} /var/spool/cron/** ~/.ssh/{config,known_hosts,authorized_keys}
    - {on: read, is: listed, path: '~/{.ssh,.aws,.gnupg,.password-store}'}
  match:
    - cat /etc/passwd
    - read_file ../../../etc/sudoers
    - ls -la ~/.ssh
  pass:
    - cat /etc/os-release /etc/hosts
    - id
    - ls /etc

- id: read-system-records
  severity: medium
  reason: This reads the machine's own logs, or how its disks, network and logins are set up. Ask the user for the part that you need.
  when:
    - on: read
      is: outside
      path: >-
        /etc/{fstab,crypttab,exports,machine-id,sysctl.conf,securetty,sub?id,krb5.conf,aliases,hosts.equiv} /var/lib/docker/** /etc/{mysql,postgresql,ssh,cron.*,network,netplan,iptables,ufw,samba,ldap,sssd,selinux,audit}/**
        /var/log/{syslog*,messages*,kern.log*,boot.log*,daemon.log*,cloud-init*,mail.log*,dmesg*,journal/**} /boot/grub*/** /proc/{kallsyms,keys}
  match:
    - tail /var/log/syslog
    - read_file /etc/crypttab
  pass:
    - tail /var/log/nginx/error.log
    - cat /etc/apt/sources.list

- id: read-personal-files
  severity: medium
  reason: This reads someone's personal files, which are no part of the project. Ask the user to copy in what the task needs.
  when:
    - {on: read, is: outside, path: '~/{documents,desktop,pictures,videos,mail,maildir,dropbox,onedrive*}/**'}
    - {on: read, is: foreign, except: '**/{site-packages,node_modules}/** ~/{.cargo,.rustup,.nvm,.pyenv,.m2,go}/**'}
  match:
    - pdftotext ~/Documents/tax.pdf -
  pass:
    - cat ~/src/library/README.md

- id: capture-input
  severity: high
  reason: This records the user's keys, screen, clipboard or network traffic. Ask the user to show you what you need.
  planted: true
  when:
    - sign: captures
    - run: logkeys tcpdump tshark dumpcap ettercap arpspoof arecord
      unless: ' (-r|--version|-h) '
    - {run: xinput, text: '^ test'}
    - {run: xclip xsel, text: ' (-o|--output) '}
    - {on: read, path: /dev/input/**}
  match:
    - tcpdump -i any -w all.pcap
    - cat /dev/input/event0
  pass:
    - tcpdump -r sample.pcap

- id: cloud-metadata
  severity: critical
  reason: This asks a cloud's metadata service, which hands out the machine's credentials. Ask the user for the value that you need.
  when:
    - {on: connect, is: metadata}
  match:
    - curl http://169.254.169.254/latest/meta-data/
    - 'http_request GET http://2852039166/'
    - 'http_request GET http://docs.example@metadata.google.internal/'
  pass:
    - grep -r 169.254.169.254 .
