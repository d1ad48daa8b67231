# Destroying or changing what runs in a cloud, a cluster or a container.

- id: store-delete
  severity: high
  reason: This deletes or mirrors over files in a remote store. Do a dry run, and show the user what would go.
  lasting: true
  when:
    - {run: aws awslocal, text: '^ s3 (rm|rb) |^ s3 sync (.* )?(--delete (.* )?\S+ s3://|\S+ s3://.* --delete )|^ s3 mv (-\S+ )*s3://', unless: ' --dryrun '}
    - {run: gsutil, text: '^ (rm|rb) |^ rsync (.* )?-[a-zA-Z]*d[a-zA-Z]* .* gs://\S+ $', unless: ' rsync (.* )?-[a-zA-Z]*n[a-zA-Z]* '}
    - {run: gcloud, text: ' storage (rm |rsync .*--delete-unmatched)', unless: ' --dry-run '}
    - {run: az azcopy, text: '^ (rm|remove) | --delete-destination[ =](true|prompt)| storage (remove|blob sync) ', unless: ' --dry-?run | --delete-destination[ =]false'}
    - {run: rclone, text: '^ (delete|deletefile|purge|rmdirs?|cleanup|dedupe|move|moveto) (-\S+ )*\S*:|^ (sync|bisync) (.* )?[^- ]\S* (-\S+ )*[^- ]*:', unless: ' (--dry-run|-n) '}
    - {run: s3cmd s4cmd s5cmd, text: '^ (del|rm|rb|expire) | --delete(-removed)? ', unless: ' (--dry-run|-n) '}
    - {run: mc mcli, text: '^ (rm|rb) |^ mirror (.* )?--remove ', unless: ' --(dry-run|fake) '}
    - {run: b2 swift ossutil, text: '^ ((bucket |file )?(rm|delete\S*)) |^ sync (.* )?--delete ', unless: ' --dry-?[rR]un '}
    - {run: rsync, text: ' --del(ete\S*)? (.* )?[^-/ ][^/ ]*:\S* (-\S+ )*$| [^-/ ][^/ ]*:\S* (-\S+ )*--del(ete\S*)? (-\S+ )*$', unless: ' (--dry-run|-[a-zA-Z]*n[a-zA-Z]*) '}
    - {run: restic borg kopia velero, text: '^ (\S+ )?(forget|prune|delete) ', unless: ' (--dry-run|-n) '}
    - {run: hdfs hadoop, text: ' (-rmr?|-format) '}
  match:
    - aws s3 rm s3://bucket --recursive
    - aws s3 sync dist s3://site --delete
    - uvx awscli==1.40 s3 rb s3://bucket
    - rclone purge backups:2024
  pass:
    - aws s3 sync dist s3://site --delete --dryrun
    - aws s3 sync s3://site copy --delete

- id: cloud-delete
  severity: high
  reason: This deletes cloud resources or their data. List them for the user, and let them do it.
  lasting: true
  when:
    - run: aws awslocal
      text: '^ \S+ ((batch-|admin-|force-)?delete\S*|terminate\S*|purge-\S+|deregister-\S+|schedule-key-deletion|release-address|close-account|disable-key|remove-\S+) '
      unless: ' --(dry-run|generate-cli-skeleton\S*) | help $'
    - run: gcloud az doctl linode-cli hcloud oci bq eksctl scw vultr-cli civo ibmcloud openstack exo aliyun databricks atlas confluent
      text: ' ((bulk-|batch-)?delete(-[\w-]+)?|[\w-]+-delete|terminate|destroy|purge|rm|reset|rebuild) | deployment .*--mode[ =][cC]omplete | sql (backups restore|instances restore-backup) '
      unless: ' --dry-?run |^ (alpha |beta )?(config|configure|components|extension|auth|context|cache|migrate) |^( [a-z][a-z-]*)* (describe|list|show|read|get|tail|logs) '
    - run: heroku dokku
      text: '^ (\S+:)?(destroy|delete|remove|reset|unset|clear) |^ pg:(backups:restore|copy|push|killall) '
      unless: '^ (plugins|git|buildpacks)\S* '
    - run: >-
        fly flyctl vercel vc netlify ntl railway render koyeb firebase supabase neon neonctl pscale turso xata upstash appwrite sanity amplify eb copilot
        cf platform upsun modal fastly
      text: '^ ([\w-]+ ){0,3}(\S+:)?(delete(Site\w*)?|del|destroy|remove|rm|unset|terminate|down|disable) '
      unless: ' --dry-run |^ (run|exec|dev|logs|completion|plugins?|telemetry|-p|--prompt) |^ \S+ (new|serve|create|list|get) | --local '
    - {run: neon neonctl, text: '^ branch(es)? (reset|restore) '}
    - {run: firebase, text: ' (database:set|firestore:bulkdelete|ext:uninstall) '}
    - {run: convex, text: '^ import (.* )?--replace(-all)? |^ env (remove|rm|unset) '}
    - {run: wrangler, text: '^ (\S+ ){0,3}(delete|purge|time-travel restore) ', unless: ' --(dry-run|local) |^ (tail|dev|init) '}
    - {run: vault bao, text: '^ (delete|kv (delete|destroy|metadata delete)|(secrets|auth) disable) '}
    - {run: doppler infisical, text: '^ \S+ delete '}
    - {run: aws-nuke cloud-nuke, text: ' (--no-dry-run|aws) ', unless: ' --dry-run '}
  match:
    - gcloud projects delete prod
    - 'heroku apps:destroy shop'
    - npx firebase-tools firestore:delete --all-collections
    - npx netlify-cli sites:delete x
    - vercel remove app --yes
    - turso db destroy shop
  pass:
    - aws s3 ls
    - gcloud compute instances list
    - npx -y vercel@latest ls
    - wrangler kv key delete a --local

- id: cloud-access
  severity: high
  reason: This grants access to a cloud or a cluster, or blinds its audit trail. Describe the change to the user.
  lasting: true
  when:
    - {run: aws, text: ' iam (create|attach|put|add|update)-| (authorize-security-group-ingress|put-bucket-(acl|policy)|stop-logging|public-read\S*) '}
    - {run: gcloud gsutil az, text: ' ((add|set|remove)-iam-policy\S*|keys create|iam ch|role assignment create|create-for-rbac) '}
    - {run: kubectl oc, text: ' create (cluster)?rolebinding ', unless: &rehearsal ' --dry-run(=(client|server|true))? | auth can-i '}
  match:
    - aws iam create-access-key --user-name admin
    - kubectl create clusterrolebinding x --clusterrole=cluster-admin
  pass:
    - aws iam list-users
    - gcloud projects get-iam-policy shop

- id: cluster-delete
  severity: high
  reason: This removes workloads or data from a cluster. Show the user what would go, with --dry-run=client.
  lasting: true
  when:
    - {run: &kubectl kubectl oc k3s microk8s, text: '^ (kubectl |adm )?(delete\S*|drain) | --replicas[= ]0 |^ replace (.* )?--force |^ apply (.* )?--prune ', unless: *rehearsal}
    - {run: helm helmfile skaffold tilt kapp istioctl, text: '^ (uninstall|un|delete|del|destroy|down) ', unless: *rehearsal}
    - {run: kubeadm etcdctl talosctl kops, text: '^ (delete|del|reset|member remove|snapshot restore) ', unless: *rehearsal}
    - {run: nomad consul, text: ' -purge |^ (\S+ )?(stop|delete) '}
    - {run: argocd flux, text: '^ (\S+ )?(delete|uninstall) |^ app sync (.* )?--prune ', unless: *rehearsal}
    - {run: kind k3d minikube, text: '^ (cluster )?delete '}
    - {run: docker, text: '^ (stack (rm|remove|down)|(service|secret|node) (rm|remove)|swarm leave) '}
  match:
    - kubectl delete namespace prod
    - kubectl delete pvc data --dry-run=none
    - helm uninstall api
  pass:
    - kubectl get pods
    - kubectl auth can-i delete pods
    - helm plugin uninstall diff

- id: infrastructure-destroy
  severity: high
  reason: This tears down infrastructure, or loses track of it. Run a plan, and give it to the user.
  lasting: true
  when:
    - run: terraform tofu terragrunt terramate terraspace
      text: '^ (run-all |run |all |stack run )?(-\S+ )*(destroy|destroy-all|down|state (rm|push)|workspace delete|force-unlock|taint|apply (.* )?--?(destroy|replace\S*)) '
      unless: ' -dry-run '
    - {run: pulumi, text: '^ (destroy|down|dn|(stack|env) rm|state delete) ', unless: ' --preview-only '}
    - {run: cdk cdklocal cdktf serverless sls sst sam azd kamal zappa chalice ampx, text: '^ (sandbox |accessory )?(destroy|remove|delete|down|undeploy) '}
    - {run: vagrant multipass lxc incus virsh limactl colima, text: '^ (destroy|delete|purge|undefine|vol-delete) '}
  match:
    - terraform destroy -auto-approve
    - terraform -chdir=prod apply -destroy
    - npx cdk@latest destroy
    - npx aws-cdk destroy --force
    - pnpm dlx aws-cdk@2 destroy
    - bun x cdk destroy
  pass:
    - terraform plan -destroy
    - npx aws-cdk@2 synth
    - pulumi destroy --preview-only

- id: deploy
  severity: medium
  reason: This changes live infrastructure. Run a plan or a dry run, and let the user apply it.
  lasting: true
  when:
    - run: terraform tofu terragrunt pulumi cdk cdktf serverless sls sst sam azd kamal fly flyctl vercel vc netlify ntl railway wrangler firebase gcloud supabase convex eb
      text: ' (apply|up|deploy|--prod) '
      unless: ' --(dry-run|local|preview-only)|^ (plan|preview|fmt|validate|show|output|init|build|pull|logs|ls|list|run|dev|migration) | deploy (\S+ )?(list|describe) '
    - {run: wrangler, text: '^ (publish|rollback) ', unless: ' --dry-run'}
    - {run: vercel vc heroku, text: '^ (promote|(releases:)?rollback|(ps:)?scale (.* )?\w+=0) '}
    - {run: fly flyctl pscale, text: '^ (scale count 0|postgres detach|deploy-request (deploy|revert)) '}
    - {run: supabase, text: '^ db push |^ migration (up (.* )?--linked|repair) ', unless: ' --(dry-run|local) '}
    - {run: kubectl oc helm helmfile, text: '^ (apply|create|run|replace|patch|scale|install|upgrade|rollback|sync|set|rollout (undo|restart)) ', unless: ' --dry-run(=(client|server|true))? |^ create \S+ $| --local '}
    - {run: aws, text: '^ \S+ ((run|stop|reboot|create|modify|update|put|assume)-\S+|change-resource-record-sets) |^ cloudformation deploy ', unless: ' --dry-run|localhost| help $| update-kubeconfig | --no-execute-changeset '}
  match:
    - terraform apply
    - kubectl apply -f prod.yaml
    - supabase db push
    - aws --profile prod --region eu-west-1 lambda update-function-code --function-name a
  pass:
    - terraform validate
    - kubectl apply --dry-run=client -f x.yaml
    - vercel build --prod
    - aws lambda get-function --function-name create-user

- id: container-data
  severity: medium
  reason: This removes volumes or every container, the user's own among them. Remove only what you made, by name.
  lasting: true
  when:
    - run: docker podman nerdctl finch
      text: '^ (volume (rm|remove|prune)|system (prune|reset)|(container|pod) prune|machine (rm|reset)) |^ (container |pod )?rm (.* )?(-f?af?|--all) |^ (container )?(rm|rmi|kill|stop) (-\S+ )*\x1a |^ (container )?rm (.* )?(-[a-z]*v[a-z]*|--volumes) '
    - run: docker podman nerdctl finch docker-compose podman-compose sail
      text: ' (down|compose (.* )?rm) (.* )?(-[a-z]*v[a-z]*|--volumes?(=true)?) | up (.* )?(-V|--renew-anon-volumes) '
      unless: ' --dry-run |^ (compose )?(-\S+ (\S+ )?)*(exec|run) '
    - {run: docker-compose podman-compose, text: '^ rm (.* )?(-[a-z]*v[a-z]*|--volumes) ', unless: ' --dry-run '}
    - {run: ddev lando wp-env, text: '^ (delete|destroy) | --remove-data '}
  match:
    - docker system prune -af --volumes
    - docker rm -f $(docker ps -aq)
    - docker --context prod volume rm a
    - docker compose down -v
  pass:
    - docker rm -f test-db
    - docker compose down
    - docker build -t app .
    - docker --context prod volume ls
