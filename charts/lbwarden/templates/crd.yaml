# A template, not a file under crds/, so that `helm upgrade` upgrades it. It outlives the release.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: loadbalancersyncs.lbwarden.dev
  labels:
    app.kubernetes.io/name: lbwarden
    # Makes `clusterctl move` carry each LoadBalancerSync along with its source.
    clusterctl.cluster.x-k8s.io: ""
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Delete=false
spec:
  group: lbwarden.dev
  scope: Namespaced
  names:
    kind: LoadBalancerSync
    listKind: LoadBalancerSyncList
    plural: loadbalancersyncs
    singular: loadbalancersync
    shortNames: [lbsync]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Mode, type: string, jsonPath: .status.mode}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Serving, type: string, jsonPath: '.status.conditions[?(@.type=="Serving")].status'}
        - {name: Synced, type: string, jsonPath: '.status.conditions[?(@.type=="Synced")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Synced")].reason'}
        - {name: Active, type: string, jsonPath: .status.active}
        - {name: Healthy, type: string, jsonPath: .status.healthy}
        - {name: Changes, type: integer, jsonPath: .status.pendingChanges}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Hostname, type: string, priority: 1, jsonPath: '.status.loadBalancers[0].hostname'}
        - {name: Message, type: string, priority: 1, jsonPath: '.status.conditions[?(@.type=="Synced")].message'}
      schema:
        openAPIV3Schema:
          description: What the lbwarden agent knows of one object's load balancers. The agent writes all of it.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata: {type: object}
            spec:
              description: The source, and what the agent must remember. It is not status, so that moves and backups keep it.
              type: object
              required: [source]
              properties:
                source:
                  description: The object in this namespace that the load balancers are for.
                  type: object
                  required: [kind, name]
                  properties:
                    kind: {type: string}
                    name: {type: string}
                region:
                  description: Where the load balancers that the agent owns are.
                  type: string
                retain:
                  description: The deletion policy is retain. A HostedCluster that says so may be deleted before its control plane.
                  type: boolean
                inherits:
                  description: The HostedCluster chooses the subnets or security groups, so nothing is synced while it is missing.
                  type: boolean
                targets:
                  description: Addresses and instance ids that this cluster's machines have, or had and left in a pool. For pools of nodes, their members.
                  type: array
                  items: {type: string}
                loadBalancers:
                  description: The source's load balancers. An entry is also its claim against a source that names one later.
                  type: array
                  items:
                    type: object
                    required: [slot, id]
                    properties:
                      slot:
                        description: Which of the source's load balancers it is. For an IBM cluster, its name in the spec.
                        type: string
                      id: {type: string}
                      hostname: {type: string}
                      unpublished:
                        description: It was seen while it was being created, and its Service has not shown its host name yet.
                        type: boolean
                      listeners:
                        description: Ports that the spec has listed, and whose listeners the agent may therefore remove.
                        type: array
                        items: {type: integer}
                      pools:
                        description: The same for pools.
                        type: array
                        items: {type: string}
            status:
              type: object
              properties:
                mode:
                  description: What the agent does for this source, which is observe, manage or own.
                  type: string
                active:
                  description: Active load balancers out of all that the spec implies.
                  type: string
                healthy:
                  description: Healthy and wanted members of the pool that has the fewest healthy ones.
                  type: string
                sourceGeneration:
                  description: The generation of the source that this status describes. A Service has none.
                  type: integer
                fingerprint:
                  description: A hash of the desired state that this status describes.
                  type: string
                conditions:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status, reason, message, lastTransitionTime]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      lastTransitionTime: {type: string, format: date-time}
                      observedGeneration: {type: integer}
                pendingChanges:
                  description: How many changes are still to be made in the cloud.
                  type: integer
                changes:
                  description: The first of those changes, in order.
                  type: array
                  items: {type: string}
                failedChanges:
                  description: Changes that the cloud has refused or failed. The planner, and `lbwarden plan`, take them into account.
                  type: array
                  items:
                    type: object
                    required: [slot, action, change, message, code, attempts]
                    properties:
                      slot: {type: string}
                      action: {type: string}
                      change: {type: string}
                      message: {type: string}
                      code:
                        description: The HTTP status of the last try.
                        type: integer
                      attempts: {type: integer}
                      retryAfter: {type: string, format: date-time}
                notes:
                  description: What the agent sees and leaves alone, such as strays, missing rules and faulted pools. The worst comes first.
                  type: array
                  items:
                    type: object
                    required: [reason, message]
                    properties:
                      reason: {type: string}
                      message: {type: string}
                dnsRecords:
                  description: Records that you must create.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      type: {type: string}
                      value: {type: string}
                loadBalancers:
                  type: array
                  items:
                    type: object
                    required: [name, state]
                    properties:
                      slot: {type: string}
                      name: {type: string}
                      id: {type: string}
                      hostname: {type: string}
                      public: {type: boolean}
                      state:
                        description: The cloud's provisioning status, or missing.
                        type: string
                      listeners:
                        description: One entry for each listener, and one more for each host name that it routes.
                        type: array
                        items:
                          type: object
                          required: [port]
                          properties:
                            port: {type: integer}
                            protocol: {type: string}
                            hostname: {type: string}
                            pool: {type: string}
                            stray:
                              description: It exists in the cloud and is not in the spec.
                              type: boolean
                            sourceRanges:
                              description: The CIDR blocks and groups that the security groups admit. Absent where they cannot be read.
                              type: array
                              items: {type: string}
                            serving:
                              description: A permitted client can reach a healthy member. Absent without backends, and while health is unknown.
                              type: boolean
                            healthyMembers: {type: integer}
                            selects:
                              description: Which machines belong in the pool.
                              type: string
                            machines:
                              type: array
                              items:
                                type: object
                                required: [name]
                                properties:
                                  name: {type: string}
                                  target: {type: string}
                                  port: {type: integer}
                                  health:
                                    description: ok, faulted or unknown; absent until it is a member.
                                    type: string
