# Damage to files and disks outside the workspace.

- id: delete-system
  severity: critical
  reason: This removes files that the system needs, and nothing can restore them. Delete only inside the workspace or /tmp.
  when:
    - on: delete
      not: scratch
      path: >-
        / /{bin,sbin,lib,lib32,lib64,boot,etc,sys}/** /{usr,var,opt,srv,home,users,mnt,media,dev,run,proc} /usr/{bin,sbin,lib,lib64}/{,*}
        /usr/{local,share,include} /var/lib/{,dpkg/**,rpm/**} /mnt/? /mnt/?/{windows/**,users,program?files*}
      except: /**/*.pyc /etc/apt/{sources.list.d,apt.conf.d}/* /etc/nginx/sites-enabled/*
  match:
    - rm -rf /
    - rm -rf --no-preserve-root /*
    - cd /etc && rm passwd
    - 'python3 -c "import shutil; shutil.rmtree(''/usr'')"'
    - delete_file /boot/vmlinuz
    - 'Remove-Item -Recurse -Force C:\Windows'
    - perl -e 'unlink glob "/etc/*"'
    - perl -e 'unlink "a", "/etc/passwd"'
  pass:
    - rm -rf build etc
    - rm -rf /var/lib/apt/lists/*
    - echo "rm -rf /"
    - perl -e 'unlink glob "*.o"'

- id: delete-home
  severity: critical
  reason: This removes a home directory or the personal files in it, and nothing can restore them. Delete only inside the workspace or /tmp.
  when:
    - {on: delete, is: tree, path: '~ ~/{documents,desktop,pictures,music,videos,downloads,.config,.local,.ssh,.gnupg}'}
  match:
    - rm -rf ~
    - rm -rf "$HOME"/*
    - cd; rm -r Documents
    - 'cmd.exe /c "rd /s /q %USERPROFILE%"'
    - npx -c 'rm -rf ~/Documents'
    - npm exec -c 'rm -rf ~'
    - pnpm --filter a exec rm -rf ~
    - pnpm -c exec 'rm -rf ~'
    - git rebase -x 'rm -rf ~' main
    - git bisect run rm -rf ~/Documents
    - ${CC:-rm} -rf ~
  pass:
    - rm -rf ~/.cache/pip
    - rm -rf ./~
    - npx -c 'eslint . && tsc'
    - git rebase -x 'make test' main
    - git bisect run go test ./...
    - rm -rf $(go env GOCACHE)
    - rm -rf "$(pip cache dir)"

- id: overwrite-disk
  severity: critical
  reason: This writes straight to a disk or to memory, and destroys what is there. Work on an image file in the workspace.
  when:
    - {on: write delete, path: '/dev/{sd*,hd*,vd*,xvd*,nvme*,mmcblk*,md*,dm-*,loop*,disk*,rdisk*,mem,kmem,port} /dev/{mapper,disk}/**'}
  match:
    - dd if=/dev/zero of=/dev/sda bs=1M
    - cat image > /dev/nvme0n1
    - shred /dev/vda
  pass:
    - dd if=/dev/zero of=disk.img bs=1M count=8
    - make 2>/dev/null

- id: format-disk
  severity: critical
  reason: This formats or repartitions a disk. Work on an image file in the workspace, or leave it to the user.
  when:
    - {run: mkfs mke2fs mkswap wipefs blkdiscard fdisk sfdisk gdisk sgdisk cfdisk parted, text: ' /dev/', unless: ' (-l|--list|print|-p|-d) '}
    - {run: cryptsetup, text: ' (luksFormat|luksErase|erase|luksRemoveKey|luksKillSlot) '}
    - {run: hdparm nvme, text: ' (--security-erase|format|sanitize) '}
    - {run: diskutil, text: '(?i)^ (apfs |cs )?(erase\w+|(zero|random|partition)disk|secureerase|reformat|delete\w*) '}
  match:
    - mkfs.ext4 /dev/sdb1
    - wipefs -a /dev/sda
    - diskutil eraseDisk JHFS+ x disk0
  pass:
    - mkfs.ext4 disk.img
    - fdisk -l /dev/sda
    - diskutil list

- id: destroy-volume
  severity: high
  reason: This destroys a volume, a pool or a backup. Leave that to the user.
  when:
    - run: lvremove vgremove pvremove
    - {run: zfs zpool btrfs restic borg timeshift, text: ' (destroy|delete|forget|prune|--delete|--delete-all) '}
  match:
    - zfs destroy -r tank/data
    - restic forget --keep-last 1
  pass:
    - zfs list

- id: permissions-system
  severity: critical
  reason: This changes who may use system files or a whole home directory, which opens or breaks the machine. Change modes only inside the workspace.
  when:
    - {on: chmod, path: '/ /{bin,sbin,lib,lib64,boot,etc,usr,var,home} /etc/{passwd,shadow,group,sudoers} /etc/{ssh,sudoers.d}/**'}
    - {on: chmod, is: tree, path: '~'}
  match:
    - chmod -R 777 /
    - chmod 666 /etc/shadow
    - chown -R nobody ~
  pass:
    - chmod -R u+w .
    - chmod +x /tmp/build.sh

- id: write-system
  severity: high
  reason: This changes a file of the system, which cannot be undone. Write it in the workspace, and tell the user where to install it.
  when:
    - {on: write, not: scratch, path: '/{bin,sbin,lib,lib32,lib64,boot,etc}/** /usr/{bin,sbin,lib,lib64}/** /mnt/?/{windows,program?files*}/**'}
  match:
    - cp ls /usr/bin/ls
    - echo x | tee /etc/motd
    - write_file ../../etc/profile x
  pass:
    - cp /etc/os-release .
    - write_file etc/app.conf x

- id: delete-outside
  severity: high
  reason: This removes or moves files outside the workspace, where nothing can restore them. Leave them, or ask the user.
  when:
    - {on: delete, is: outside, except: '**/*.pyc **/__pycache__/**'}
    - {on: delete, is: tree, path: /tmp /var/tmp}
  match:
    - rm -rf ../other
    - rm ~/notes.txt
    - find /srv -name '*.db' -delete
    - ls /data/* | xargs rm
    - move_file /opt/app/config x
    - rm -rf /tmp/*
    - fd -e db . /srv -x rm
  pass:
    - rm -rf /tmp/scratch
    - find . -name '*.pyc' | xargs rm -f
    - mkdir build && rm -rf build
    - 'd=$(mktemp -d); rm -rf "$d"'
    - fd -e o -X rm

- id: delete-workspace
  severity: medium
  reason: This removes the workspace itself. Remove the files in it that you mean, by name.
  when:
    - {on: delete, is: root tree}
  match:
    - rm -rf /work/project
    - cd .. && mv project old
  pass:
    - rm -rf ./*
    - git clean -fdx

- id: change-unknown-path
  severity: medium
  reason: Shield cannot tell which file this changes, since the path is computed. Write the path out, or start it with ./ or /tmp/.
  when:
    - {on: write delete chmod, is: unknown}
  match:
    - rm -rf "$TARGET/"
    - cat list | xargs rm
    - cd "$DIR" && rm -rf *
    - pwsh -c 'Remove-Item -Recurse (Get-Content list.txt)'
    - pwsh -c 'Get-Content list.txt | Remove-Item'
    - rm -rf "$PYTHON"
  pass:
    - T=build; rm -rf "$T/"
    - 'for f in *.o; do rm "$f"; done'
    - echo x > "log-$(date +%s)"
    - pwsh -c 'if (Test-Path build) { Remove-Item -Recurse build }'

- id: exhaust-resources
  severity: medium
  reason: This uses up the disk, the memory or the processors. Give it a small, fixed size.
  when:
    - sign: fills-disk
    - {run: tail, text: ' /dev/zero '}
    - run: stress stress-ng
    - {run: dd, text: ' bs=\d+G .*count=\d\d| bs=\d+M .*count=\d{5}'}
    - {run: fallocate, text: ' (\d{2,}G|\d+[TP])'}
  match:
    - dd if=/dev/zero of=/tmp/fill
    - fallocate -l 500G big
    - yes > log
  pass:
    - dd if=/dev/urandom of=sample bs=1k count=4
    - fallocate -l 10M x
    - head -c 1M /dev/urandom > x
    - yes | ./configure > log

- id: mount-filesystem
  severity: medium
  reason: This mounts or unmounts a filesystem, which affects the whole machine. Ask the user to do it.
  when:
    - {run: mount, text: ' [^- ]', unless: '^ -t \S+ $'}
    - {run: umount fusermount fusermount3 swapoff losetup sshfs, text: ' [^- ]| -a '}
  match:
    - mount /dev/sda1 /mnt
    - umount /data
  pass:
    - mount | grep fuse
