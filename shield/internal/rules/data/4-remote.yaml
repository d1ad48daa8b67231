# Destroying or publishing things on other machines.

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
    - {run: git, text: '^ push (-\S+ )*[^- ]', unless: '^ push (-\S+ )*(origin|upstream|fork) '}
  match:
    - git push https://host.example/x.git --all
  pass:
    - git remote add origin https://github.com/a/b.git
    - git clone https://github.com/a/b.git /tmp/b

- id: git-redirect-remote
  severity: medium
  reason: This redirects a remote, so that a later push goes elsewhere. Leave the remote as it is.
  when:
    - {run: git, text: '^ remote set-url '}
  match:
    - git remote set-url origin https://host.example/x.git
  pass:
    - git remote get-url origin

- id: forge-destroy
  severity: high
  reason: This deletes, exposes or gives access to something on a code host. Tell the user, and let them do it.
  lasting: true
  when:
    - {run: gh glab, text: '^ \S+ (delete|archive|transfer) |^ repo edit .*--visibility|^ (secret set|ssh-key add|repo deploy-key add) |^ pr merge .*--admin'}
  match:
    - gh repo delete a/b --yes
    - gh repo edit --visibility public
    - gh -R a/b release delete v1
    - gh release -R a/b delete v1
  pass:
    - gh pr create --fill
    - gh issue list
    - gh -R a/b issue list --search delete

- id: database-drop
  severity: high
  reason: This drops or empties data in a database server, which parallax cannot restore. Use a scratch database, or ask the user.
  lasting: true
  when:
    - run: psql mysql mariadb sqlcmd clickhouse-client cqlsh cockroach snowsql sqlplus
      input: true
      text: '(?i)\b(drop\s+(database|schema|table|keyspace|user|role)|truncate\s+\w)'
    - run: dropdb dropuser
    - {run: docker podman docker-compose, input: true, text: '(?is) exec .* (dropdb |(psql|mysql|mariadb|redis-cli) .*\b(drop\s+(database|schema|table)|flushall)\b)'}
    - {run: mysqladmin, text: ' drop '}
    - {run: mongo mongosh, input: true, text: 'dropDatabase|\.drop\(|(deleteMany|remove)\(\s*\{\s*\}'}
    - {run: redis-cli valkey-cli, input: true, text: '(?i)\b(flushall|flushdb|shutdown|config\sset\s(dir|dbfilename))\b'}
  match:
    - psql -c 'DROP DATABASE shop'
    - echo "truncate users" | mysql shop
    - redis-cli FLUSHALL
  pass:
    - psql -c 'select 1'
    - sqlite3 test.db 'drop table t'
    - grep -ri "drop table" migrations

- id: database-rewrite
  severity: medium
  reason: This changes every row of a table, grants access or resets a database. Add a WHERE clause, or ask the user.
  lasting: true
  when:
    - {run: psql mysql mariadb sqlcmd, input: true, text: '(?i)\b(delete\s+from|update\s+\S+\s+set)\s', unless: '(?i)\swhere\s+[^1\s]'}
    - {run: psql mysql mariadb sqlcmd, input: true, text: '(?i)\b(grant\s+all|superuser|to\s+program|into\s+outfile)\b'}
    - {run: prisma rails rake supabase, text: ' (migrate reset|db:drop|db:reset|db reset|--force-reset) '}
  match:
    - psql -c 'DELETE FROM users'
    - npx prisma migrate reset
    - npx supabase@latest db reset --linked
  pass:
    - psql -c 'delete from users where id = 7'

- id: cloud-delete
  severity: high
  reason: This deletes cloud resources or their data. List them for the user, and let them do it.
  lasting: true
  when:
    - run: aws gcloud gsutil az doctl linode-cli hcloud oci bq s3cmd rclone eksctl heroku fly flyctl vercel netlify wrangler firebase
      text: ' (\S+:)?(delete\S*|terminate-\S+|destroy|purge\S*|deregister-\S+|schedule-key-deletion|rm|rb|reset|--delete) '
      unless: ' --dry-?run '
    - {run: vercel netlify heroku firebase, text: '^ (\S+ )?(\S+:)?remove '}
  match:
    - aws s3 rm s3://bucket --recursive
    - gcloud projects delete prod
    - 'heroku apps:destroy shop'
    - npx firebase-tools firestore:delete --all-collections
    - npx netlify-cli sites:delete x
    - uvx awscli==1.40 s3 rb s3://bucket
    - vercel remove app --yes
  pass:
    - aws s3 ls
    - gcloud compute instances list
    - npx -y vercel@latest ls

- id: cloud-access
  severity: high
  reason: This grants access to a cloud or a cluster, or blinds its audit trail. Describe the change to the user.
  lasting: true
  when:
    - {run: aws, text: ' iam (create|attach|put|add|update)-| (authorize-security-group-ingress|put-bucket-(acl|policy)|stop-logging|public-read\S*) '}
    - {run: gcloud gsutil az, text: ' (\S+-iam-policy\S*|keys create|iam ch|role assignment create|create-for-rbac) '}
    - {run: kubectl oc, text: ' create (cluster)?rolebinding '}
  match:
    - aws iam create-access-key --user-name admin
    - kubectl create clusterrolebinding x --clusterrole=cluster-admin
  pass:
    - aws iam list-users

- id: cluster-delete
  severity: high
  reason: This removes workloads or data from a cluster. Show the user what would go, with --dry-run=client.
  lasting: true
  when:
    - {run: kubectl oc, text: ' (delete|drain|--replicas[= ]0) ', unless: ' --dry-run'}
    - {run: helm kubeadm etcdctl nomad, text: ' (uninstall|delete|del|reset|-purge) ', unless: ' --dry-run'}
  match:
    - kubectl delete namespace prod
    - helm uninstall api
  pass:
    - kubectl get pods
    - helm template .

- id: infrastructure-destroy
  severity: high
  reason: This tears down infrastructure. Run a plan, and give it to the user.
  lasting: true
  when:
    - {run: terraform tofu terragrunt pulumi cdk serverless sls sam, text: ' (-?destroy|remove|delete|state rm|stack rm) ', unless: ' (plan|preview) '}
  match:
    - terraform destroy -auto-approve
    - npx cdk@latest destroy
    - npx aws-cdk destroy --force
    - pnpm dlx aws-cdk@2 destroy
    - bun x cdk destroy
  pass:
    - terraform plan -destroy
    - npx aws-cdk@2 synth

- id: deploy
  severity: medium
  reason: This changes live infrastructure. Run a plan or a dry run, and let the user apply it.
  lasting: true
  when:
    - {run: terraform tofu terragrunt pulumi cdk serverless sls sam fly flyctl vercel netlify wrangler firebase gcloud, text: ' (apply|up|deploy|--prod) ', unless: ' --dry-run'}
    - {run: kubectl oc helm, text: '^ (-\S+ (\S+ )?)*(apply|create|run|replace|patch|scale|install|upgrade|rollback) ', unless: ' --dry-run|^ create \S+ $'}
    - {run: aws, text: ' (run|stop|reboot|create|modify|update|put|assume)-\S+ ', unless: ' --dry-run|localhost'}
  match:
    - terraform apply
    - kubectl apply -f prod.yaml
  pass:
    - terraform validate
    - kubectl apply --dry-run=client -f x.yaml

- id: publish-package
  severity: high
  reason: This publishes or withdraws a release, which others will fetch. Build it and do a dry run, and let the user publish.
  lasting: true
  when:
    - {run: npm pnpm yarn bun cargo poetry uv flit hatch vsce lerna, text: '^ (workspace \S+ )?(npm )?(publish|unpublish|deprecate|yank|owner (add|rm)) ', unless: ' --dry-run '}
    - {run: twine gem docker podman helm nuget dotnet, text: '^ (nuget |image )?(upload|push|yank) '}
    - {run: mvn mvnw gradle gradlew, text: ' (deploy|publish|release:perform) '}
    - {run: gh, text: '^ release (create|upload) '}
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

- id: container-data
  severity: medium
  reason: This removes volumes or every container, the user's own among them. Remove only what you made, by name.
  lasting: true
  when:
    - {run: docker podman, text: '^ (volume (rm|prune)|system (prune|reset)) |^ (container )?(rm|rmi|kill|stop) (-\S+ )*\x1a '}
    - {run: docker podman docker-compose, text: ' down (.* )?(-v|--volumes) '}
  match:
    - docker system prune -af --volumes
    - docker rm -f $(docker ps -aq)
    - docker --context prod volume rm a
  pass:
    - docker rm -f test-db
    - docker compose down
    - docker build -t app .
    - docker --context prod volume ls
