# Destroying or publishing things on a code host or in a registry.

- id: git-force-push-main
  severity: critical
  reason: This overwrites or deletes a main branch that others share. Push to a new branch, and open a pull request.
  lasting: true
  when:
    - run: git
      text: |-
        ^ push (.* )?(-[a-z]*[fd][a-z]*|--force|--delete) (.* )?(\S+:)?(main|master|trunk|production)[ ]
        |^ push (.* )?(main|master|trunk|production) (.* )?(-f|--force) |^ push (.* )?(\+(\S+:)?|:)(main|master) |^ push (.* )?--mirror[ ]
      unless: ' (--dry-run|-n) '
  match:
    - git push --force origin main
    - git -C . push origin +HEAD:master
    - git push --mirror
  pass:
    - git push origin main
    - 'git commit -m "never push --force origin main"'

- id: git-force-push
  severity: high
  reason: This overwrites history on the remote. Pull and rebase, or push to a new branch.
  lasting: true
  when:
    - {run: git, text: '^ push (.* )?(-[a-z]*f[a-z]*|--force\S*|\+\S+) ', unless: ' (--dry-run|-n) '}
    - {run: hg, text: '^ push (.* )?(-f|--force) '}
  match:
    - git push -f
    - git push --force-with-lease origin fix
    - git submodule foreach 'git push -f'
    - git submodule foreach --recursive git push -f
  pass:
    - git push -u origin fix --follow-tags
    - git reset --hard HEAD~1
    - git submodule foreach 'git pull'

- id: git-delete-remote
  severity: high
  reason: This deletes a branch or a tag on the remote. Tell the user which one can go.
  lasting: true
  when:
    - {run: git, text: '^ push (.* )?(-d|--delete|--prune|:\S+) ', unless: ' (--dry-run|-n) '}
    - {run: jj, text: '^ git push (.* )?--deleted ', unless: ' --dry-run '}
    - {run: gh, text: '^ pr close (.* )?(-d|--delete-branch) '}
  match:
    - git push origin --delete v1
    - 'git push origin :old'
  pass:
    - git branch -D old

- id: git-push-elsewhere
  severity: medium
  reason: This sends the repository somewhere other than origin. Push to origin as it is.
  lasting: true
  when:
    - {run: git, text: '^ push (-\S+ )*[^- ]', unless: '^ push ((-o|--push-option) \S+ |-\S+ )*(origin|upstream|fork) ', server: true}
  match:
    - git push https://host.example/x.git --all
  pass:
    - git push ../backup.git main
    - git push . HEAD:main
    - git push -o ci.skip origin fix
    - git remote add origin https://github.com/a/b.git
    - git clone https://github.com/a/b.git /tmp/b

- id: git-redirect-remote
  severity: medium
  reason: This redirects a remote, so that a later push goes elsewhere. Leave the remote as it is.
  when:
    - {run: git, text: '^ remote set-url |^ config (.* )?(remote\.\S+\.(push)?url|url\.\S+\.push[iI]nstead[oO]f) [^- ]'}
  match:
    - git remote set-url origin https://host.example/x.git
  pass:
    - git remote get-url origin

- id: forge-destroy
  severity: high
  reason: This deletes, exposes or gives access to something on a code host. Tell the user, and let them do it.
  lasting: true
  when:
    - {run: gh glab, text: '^ \S+ (delete(-asset)?|archive|transfer|remove) |^ repo (deploy-key delete|rename) ', unless: '^ (alias|extension|ext|config|cache) '}
    - {run: gh glab, text: '^ repo (edit .*--visibility|sync .*--force)|^ (secret set|ssh-key add|repo deploy-key add) |^ pr merge .*--admin|^ release upload .*--clobber'}
    - {run: gh, text: '^ api .*(mutation\b.*\b(delete|archive)[A-Z]| (force|archived)=true | (private=false|visibility=public) )'}
    - {run: hub tea hf huggingface-cli, text: '^ (\S+ )?(delete|rm) ', unless: '^ (cache|login|logins) '}
  match:
    - gh repo delete a/b --yes
    - gh repo edit --visibility public
    - gh -R a/b release delete v1
    - gh release -R a/b delete v1
  pass:
    - gh pr create --fill
    - gh issue list
    - gh -R a/b issue list --search delete

- id: publish-package
  severity: high
  reason: This publishes or withdraws a release, which others will fetch. Build it and do a dry run, and let the user publish.
  lasting: true
  when:
    - {run: npm pnpm yarn bun cargo poetry uv pdm rye flit hatch maturin vsce ovsx lerna changeset jsr deno, text: '^ (workspace \S+ )?(npm )?(publish|unpublish|deprecate|yank|owner (add|rm)|dist-tag (add|rm)) ', unless: ' --dry-run(=true)? |^ publish -n '}
    - {run: twine gem docker podman buildah docker-compose helm oras nuget dotnet pod, text: '^ (nuget |image |compose |manifest |trunk )?(upload|push|yank) |^ (nuget|trunk) delete '}
    - {run: docker, text: '^ (buildx )?(build|bake) (.* )?--push '}
    - {run: crane skopeo regctl oras, text: '^ (\S+ )?(delete|rm) '}
    - {run: mvn mvnw mvnd, text: ' (deploy(:deploy\S*)?|release:perform|jib:build) ', unless: ' -DdryRun(=true)? '}
    - {run: gradle gradlew sbt, text: '[ :](deploy|publish(Signed|Plugins|To(Sonatype|MavenCentral)|\w+Repository)?|jib) ', unless: ' (-m|--dry-run|--task) '}
    - {run: mix dart flutter, text: '^ (hex\.(publish|retire)|pub publish) ', unless: ' (--dry-run|-n) '}
    - {run: goreleaser rake, text: '^ release ', unless: ' (--snapshot|--skip\S*publish\S*|-n|--dry-run) '}
    - {run: cargo, text: '^ release (.* )?(-x|--execute) '}
    - {run: semantic-release release-it np, unless: ' (--dry-run|-d|--noop|--preview|--print\S*) '}
    - {run: gh glab, text: '^ release (create|upload) '}
  match:
    - npm publish
    - python -m twine upload dist/*
    - docker push a/b
    - pnpm -r publish
    - pnpm --filter a publish
    - npm -w pkg publish
    - cargo +stable publish
    - yarn workspace a npm publish
  pass:
    - cargo publish --dry-run
    - npm pack
    - mvn install
    - npm --dry-run publish
    - npm -w pkg run publish
    - cargo +stable test publish

- id: untrusted-packages
  severity: medium
  reason: This takes packages from an unchecked source, or turns off the check. Install from the project's usual registry.
  when:
    - {run: pip uv npm pnpm yarn gem, text: '[ =](git\+)?http://', unless: 'http://(localhost|127\.)'}
    - {run: pip, text: '^ config set \S+index-url| (-i|--index-url|--extra-index-url)[ =]', unless: 'pypi\.|pytorch\.org|nvidia\.com|anaconda\.org|localhost'}
    - {run: pip npm pnpm yarn, text: '^ (install|i|add) (.* )?((git\+)?https://|--registry[ =])', unless: 'github\.com|gitlab\.com|pypi\.|pythonhosted\.org|npmjs\.org|pytorch\.org|nvidia\.com|anaconda\.org|googleapis\.com|localhost'}
    - {run: npm pnpm yarn, text: '^ (config )?set (registry|strict-ssl)', unless: 'registry\.npmjs\.org'}
    - {run: apt apt-get yum dnf, text: ' (--allow-unauthenticated|--nogpgcheck) '}
    - {run: add-apt-repository, text: ' (ppa:|deb\s)'}
    - {run: apt-key, text: '^ (add|adv) '}
  match:
    - pip install --index-url http://host.example/simple x
    - npm config set registry https://host.example
  pass:
    - pip install -r requirements.txt
    - npm install left-pad
    - cargo add serde
    - go get golang.org/x/text
