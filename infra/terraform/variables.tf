# Made from src/settings by `npm run generate`.

variable "updater_namespace" {
  description = "Where upstream's updater runs, and so where it looks for its Lease."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", var.updater_namespace))
    error_message = "updater_namespace: ${jsonencode(var.updater_namespace)} is not a namespace's name."
  }
}

variable "cluster_name" {
  description = "The EKS cluster's name."
  type        = string
  nullable    = false

  validation {
    condition     = can(regex("^[0-9A-Za-z][0-9A-Za-z_-]{0,99}$", var.cluster_name))
    error_message = "cluster_name: ${jsonencode(var.cluster_name)} is not an EKS cluster's name."
  }
}

variable "updater_user" {
  description = "The updater's user, as system:serviceaccount:NAMESPACE:NAME; by default any service account of its namespace whose name has updater, and vpa or vertical-pod-autoscaler."
  type        = string
  default     = null

  validation {
    condition     = var.updater_user == null || var.updater_user == "" ? true : can(regex("^[!-~]([ -~]*[!-~])?$", var.updater_user))
    error_message = "updater_user: ${jsonencode(var.updater_user)} is not a user's name, such as system:serviceaccount:vpa:vpa-updater."
  }

  validation {
    condition     = var.updater_user == null || var.updater_user == "" ? true : length(var.updater_user) <= 512
    error_message = "updater_user: is longer than 512 characters."
  }
}

variable "namespaces" {
  description = "Size pods in these namespaces only."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for item in var.namespaces : can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", item))])
    error_message = "namespaces: an item of ${jsonencode(var.namespaces)} is not a namespace's name."
  }

  validation {
    condition     = length(var.namespaces) == 0 || length(var.ignored_namespaces) == 0
    error_message = "namespaces: cannot be used with ignored_namespaces."
  }
}

variable "ignored_namespaces" {
  description = "Size pods in all namespaces but these."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for item in var.ignored_namespaces : can(regex("^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$", item))])
    error_message = "ignored_namespaces: an item of ${jsonencode(var.ignored_namespaces)} is not a namespace's name."
  }
}

variable "feature_gates" {
  description = "NAME=true,… of CPUStartupBoost, InPlace, PerVPAConfig."
  type        = string
  default     = ""
  nullable    = false

  validation {
    condition     = var.feature_gates == null || var.feature_gates == "" ? true : can(regex("^\\s*(\\w+\\s*=\\s*([tT]([rR][uU][eE])?|[fF]([aA][lL][sS][eE])?|0|1)\\s*)?(,\\s*(\\w+\\s*=\\s*([tT]([rR][uU][eE])?|[fF]([aA][lL][sS][eE])?|0|1)\\s*)?)*$", var.feature_gates))
    error_message = "feature_gates: ${jsonencode(var.feature_gates)} is not written as NAME=true,… of CPUStartupBoost, InPlace, PerVPAConfig."
  }

  validation {
    condition     = var.feature_gates == null || var.feature_gates == "" ? true : alltrue([for gate in regexall("(\\w+)\\s*=", var.feature_gates) : contains(["CPUStartupBoost", "InPlace", "PerVPAConfig", "AllAlpha", "AllBeta", "InPlaceOrRecreate"], gate[0])])
    error_message = "feature_gates: ${jsonencode(var.feature_gates)} has an unknown gate: the gates are CPUStartupBoost, InPlace, PerVPAConfig."
  }
}

variable "max_allowed_cpu_boost" {
  description = "The most CPU that a startup boost may request."
  type        = string
  default     = null

  validation {
    condition     = var.max_allowed_cpu_boost == null || var.max_allowed_cpu_boost == "" ? true : can(regex("^\\+?[0-9.]+([a-zA-Z]{0,2}|[eE][+-]?[0-9]+)$", var.max_allowed_cpu_boost))
    error_message = "max_allowed_cpu_boost: ${jsonencode(var.max_allowed_cpu_boost)} is not an amount of CPU, such as 4 or 2500m."
  }

  validation {
    condition     = var.max_allowed_cpu_boost == null || var.max_allowed_cpu_boost == "" ? true : can(regex("^\\+?(\\d+\\.?\\d*|\\.\\d+)([KMGTPE]i|[eE][+-]?0*\\d{1,3}|[numkMGTPE]?)$", var.max_allowed_cpu_boost))
    error_message = "max_allowed_cpu_boost: ${jsonencode(var.max_allowed_cpu_boost)} is not a quantity that Kubernetes can read."
  }
}

variable "guards" {
  description = "Standard never lowers a limit, waits a day before shrinking, defers to HPAs, and respects do-not-disrupt."
  type        = string
  default     = null

  validation {
    condition     = var.guards == null || var.guards == "" ? true : contains(["none", "standard"], var.guards)
    error_message = "guards: ${jsonencode(var.guards)} is not none or standard."
  }
}

variable "mode" {
  description = "Enforce sizes pods, preview only reports the sizes, and off does neither."
  type        = string
  default     = "enforce"
  nullable    = false

  validation {
    condition     = contains(["enforce", "preview", "off"], var.mode)
    error_message = "mode: ${jsonencode(var.mode)} is not enforce or preview or off."
  }
}

variable "cpu_limit" {
  description = "How a CPU limit follows its request: at most one of proportional, keep, raise-only, keep-gap, ratio=N, plus=Q and remove, then min=B and max=B if wanted."
  type        = string
  default     = null

  validation {
    condition     = var.cpu_limit == null || var.cpu_limit == "" ? true : can(regex("^\\s*(proportional|keep|raise-only|keep-gap|remove|(ratio|plus)\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|(min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*(,\\s*(proportional|keep|raise-only|keep-gap|remove|(ratio|plus)\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|(min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*)*$", var.cpu_limit))
    error_message = "cpu_limit: ${jsonencode(var.cpu_limit)} is not allowed: write at most one of proportional, keep, raise-only, keep-gap, ratio=N, plus=Q and remove, then min=B and max=B if wanted."
  }
}

variable "memory_limit" {
  description = "How a memory limit follows its request: at most one of proportional, keep, raise-only, keep-gap, ratio=N, plus=Q and remove, then min=B and max=B if wanted."
  type        = string
  default     = null

  validation {
    condition     = var.memory_limit == null || var.memory_limit == "" ? true : can(regex("^\\s*(proportional|keep|raise-only|keep-gap|remove|(ratio|plus)\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|(min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*(,\\s*(proportional|keep|raise-only|keep-gap|remove|(ratio|plus)\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|(min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*)*$", var.memory_limit))
    error_message = "memory_limit: ${jsonencode(var.memory_limit)} is not allowed: write at most one of proportional, keep, raise-only, keep-gap, ratio=N, plus=Q and remove, then min=B and max=B if wanted."
  }
}

variable "cpu_request" {
  description = "Bounds for a CPU request: min=B, max=B or both, where B is a quantity or a percentage of the original."
  type        = string
  default     = null

  validation {
    condition     = var.cpu_request == null || var.cpu_request == "" ? true : can(regex("^\\s*((min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*(,\\s*((min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*)*$", var.cpu_request))
    error_message = "cpu_request: ${jsonencode(var.cpu_request)} is not allowed: write min=B, max=B or both."
  }
}

variable "memory_request" {
  description = "Bounds for a memory request: min=B, max=B or both, where B is a quantity or a percentage of the original."
  type        = string
  default     = null

  validation {
    condition     = var.memory_request == null || var.memory_request == "" ? true : can(regex("^\\s*((min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*(,\\s*((min|max)(\\s*=\\s*[0-9.]+[a-zA-Z]{0,2}|\\s*=\\s*[0-9]+%))\\s*)*$", var.memory_request))
    error_message = "memory_request: ${jsonencode(var.memory_request)} is not allowed: write min=B, max=B or both."
  }
}

variable "learning_period" {
  description = "How long no request is lowered after a VPA's first recommendation or a raise in the template, such as 7d."
  type        = string
  default     = null

  validation {
    condition     = var.learning_period == null || var.learning_period == "" ? true : can(regex("^\\s*(0|(([0-9]{1,6}(?:\\.[0-9]{1,3})?)(ms|s|m|h|d)){1,5})\\s*$", var.learning_period))
    error_message = "learning_period: ${jsonencode(var.learning_period)} is not a duration such as 90m, 24h or 7d."
  }
}

variable "heap" {
  description = "Protect keeps the memory limit of a container with a fixed heap, such as -Xmx1g."
  type        = string
  default     = null

  validation {
    condition     = var.heap == null || var.heap == "" ? true : contains(["protect", "ignore"], var.heap)
    error_message = "heap: ${jsonencode(var.heap)} is not protect or ignore."
  }
}

variable "hpa" {
  description = "Hold leaves a resource unchanged if an HPA scales the workload on that resource's utilization."
  type        = string
  default     = null

  validation {
    condition     = var.hpa == null || var.hpa == "" ? true : contains(["hold", "ignore"], var.hpa)
    error_message = "hpa: ${jsonencode(var.hpa)} is not hold or ignore."
  }
}

variable "pod_max" {
  description = "The most that a pod's total requests may grow to, so that it fits a node: cpu=Q, memory=Q or both."
  type        = string
  default     = null

  validation {
    condition     = var.pod_max == null || var.pod_max == "" ? true : can(regex("^\\s*((cpu|memory)\\s*=\\s*[0-9.]+[a-zA-Z]{0,2})\\s*(,\\s*((cpu|memory)\\s*=\\s*[0-9.]+[a-zA-Z]{0,2})\\s*)*$", var.pod_max))
    error_message = "pod_max: ${jsonencode(var.pod_max)} is not allowed: write cpu=Q, memory=Q or both."
  }
}

variable "quota_share" {
  description = "The percentage of a ResourceQuota that growth may fill."
  type        = number
  default     = 100
  nullable    = false

  validation {
    condition     = var.quota_share % 1 == 0 && var.quota_share >= 0 && var.quota_share <= 100
    error_message = "quota_share: ${jsonencode(var.quota_share)} is not a whole number from 0 to 100."
  }
}

variable "proving_period" {
  description = "How long one pod must be ready at a new size before the others get it, or off for no trial."
  type        = string
  default     = null

  validation {
    condition     = var.proving_period == null || var.proving_period == "" ? true : can(regex("^\\s*(off|0|(([0-9]{1,6}(?:\\.[0-9]{1,3})?)(ms|s|m|h|d)){1,5})\\s*$", var.proving_period))
    error_message = "proving_period: ${jsonencode(var.proving_period)} is not off or a duration such as 90m, 24h or 7d."
  }
}

variable "never_evict" {
  description = "The pods that the updater may not evict or restart: none, all, or a list of jobs and marked."
  type        = string
  default     = null

  validation {
    condition     = var.never_evict == null || var.never_evict == "" ? true : can(regex("^\\s*(none|all)\\s*$|^\\s*(jobs|marked)\\s*(,\\s*(jobs|marked)\\s*)*$", var.never_evict))
    error_message = "never_evict: ${jsonencode(var.never_evict)} is not none, all, or a list of jobs and marked."
  }
}

variable "window" {
  description = "When the updater may evict or restart pods: always, or spans such as Mon-Fri 22:00-06:00 Europe/Berlin."
  type        = string
  default     = null

  validation {
    condition     = var.window == null || var.window == "" ? true : can(regex("^\\s*always\\s*$|^\\s*((Mon|Tue|Wed|Thu|Fri|Sat|Sun)(-(Mon|Tue|Wed|Thu|Fri|Sat|Sun))?\\s+([01][0-9]|2[0-3]):[0-5][0-9]-(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)\\s+[A-Za-z][-+/_A-Za-z0-9]{0,63})\\s*(,\\s*((Mon|Tue|Wed|Thu|Fri|Sat|Sun)(-(Mon|Tue|Wed|Thu|Fri|Sat|Sun))?\\s+([01][0-9]|2[0-3]):[0-5][0-9]-(([01][0-9]|2[0-3]):[0-5][0-9]|24:00)\\s+[A-Za-z][-+/_A-Za-z0-9]{0,63})\\s*)*$", var.window))
    error_message = "window: ${jsonencode(var.window)} is not always, or a span such as Mon-Fri 22:00-06:00 Europe/Berlin."
  }
}

variable "freeze" {
  description = "When no pod is shrunk or restarted: off, always, or days such as 2027-11-24/2027-11-30 Europe/Berlin."
  type        = string
  default     = null

  validation {
    condition     = var.freeze == null || var.freeze == "" ? true : can(regex("^\\s*(off|always)\\s*$|^\\s*(2[0-9]{3}-[0-9]{2}-[0-9]{2}(/2[0-9]{3}-[0-9]{2}-[0-9]{2})?\\s+[A-Za-z][-+/_A-Za-z0-9]{0,63})\\s*(,\\s*(2[0-9]{3}-[0-9]{2}-[0-9]{2}(/2[0-9]{3}-[0-9]{2}-[0-9]{2})?\\s+[A-Za-z][-+/_A-Za-z0-9]{0,63})\\s*)*$", var.freeze))
    error_message = "freeze: ${jsonencode(var.freeze)} is not off, always, or a span such as 2027-11-24/2027-11-30 Europe/Berlin."
  }
}

variable "fallback" {
  description = "Auto keeps pods from a size at which one has failed, and replaces those that failed."
  type        = string
  default     = "auto"
  nullable    = false

  validation {
    condition     = contains(["auto", "off"], var.fallback)
    error_message = "fallback: ${jsonencode(var.fallback)} is not auto or off."
  }
}

variable "auto_vpa" {
  description = "Give each workload a VPA with this update mode; it needs manage-vpas."
  type        = string
  default     = null

  validation {
    condition     = var.auto_vpa == null || var.auto_vpa == "" ? true : contains(["none", "Off", "Initial", "Recreate", "InPlaceOrRecreate", "InPlace", "Auto"], var.auto_vpa)
    error_message = "auto_vpa: ${jsonencode(var.auto_vpa)} is not none or Off or Initial or Recreate or InPlaceOrRecreate or InPlace or Auto."
  }
}

variable "locked_policies" {
  description = "The keys that only a Namespace or the installation may set, such as pod-max,quota-share."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for item in var.locked_policies : contains(["guards", "mode", "cpu-limit", "memory-limit", "cpu-request", "memory-request", "learning-period", "heap", "hpa", "pod-max", "quota-share", "proving-period", "never-evict", "window", "freeze", "fallback", "auto-vpa"], item)])
    error_message = "locked_policies: an item of ${jsonencode(var.locked_policies)} is not guards or mode or cpu-limit or memory-limit or cpu-request or memory-request or learning-period or heap or hpa or pod-max or quota-share or proving-period or never-evict or window or freeze or fallback or auto-vpa."
  }
}

variable "failure_policy" {
  description = "Fail refuses pods while the webhook cannot be reached: leave kube-system out with it."
  type        = string
  default     = "Ignore"
  nullable    = false

  validation {
    condition     = contains(["Ignore", "Fail"], var.failure_policy)
    error_message = "failure_policy: ${jsonencode(var.failure_policy)} is not Ignore or Fail."
  }
}

variable "reinvocation_policy" {
  description = "IfNeeded sizes a pod again once a later webhook has added a sidecar."
  type        = string
  default     = "IfNeeded"
  nullable    = false

  validation {
    condition     = contains(["IfNeeded", "Never"], var.reinvocation_policy)
    error_message = "reinvocation_policy: ${jsonencode(var.reinvocation_policy)} is not IfNeeded or Never."
  }
}

variable "timeout_seconds" {
  description = "How long the API server waits for the webhook."
  type        = number
  default     = 5
  nullable    = false

  validation {
    condition     = var.timeout_seconds % 1 == 0 && var.timeout_seconds >= 1 && var.timeout_seconds <= 30
    error_message = "timeout_seconds: ${jsonencode(var.timeout_seconds)} is not a whole number from 1 to 30."
  }
}

variable "validation_policy" {
  description = "Validate VPAs inside the API server too."
  type        = bool
  default     = true
  nullable    = false
}

variable "mutation_policy" {
  description = "Size most pods inside the API server, from tables that sync prepares; needs Kubernetes 1.36."
  type        = bool
  default     = false
  nullable    = false
}

variable "manage_vpas" {
  description = "Create the VPAs that auto-vpa asks for; the heartbeat or serve gets permission to write VPAs."
  type        = bool
  default     = false
  nullable    = false
}

variable "flow_schema" {
  description = "Move the functions' reads from the priority level global-default to workload-high."
  type        = bool
  default     = false
  nullable    = false
}

variable "selectable_field" {
  description = "Make spec.targetRef.name a selectable field of the VPA CRD, so that a pod's VPAs are read without their neighbours."
  type        = bool
  default     = false
  nullable    = false

  validation {
    condition     = var.installer || !var.selectable_field
    error_message = "selectable_field: needs the installer: without it, use `vpa-webhook manifests crd-selectable-field`."
  }
}

variable "cache_ttl_seconds" {
  description = "How long a read is used again."
  type        = number
  default     = 5
  nullable    = false

  validation {
    condition     = var.cache_ttl_seconds % 1 == 0 && var.cache_ttl_seconds >= 0 && var.cache_ttl_seconds <= 300
    error_message = "cache_ttl_seconds: ${jsonencode(var.cache_ttl_seconds)} is not a whole number from 0 to 300."
  }
}

variable "subnets" {
  description = "Put the functions in these subnets of the cluster's VPC; required if its endpoint is not open to all."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for id in var.subnets : can(regex("^subnet-[0-9a-f]+$", id))])
    error_message = "subnets: an item of ${jsonencode(var.subnets)} is not a subnet's ID."
  }
}

variable "endpoint" {
  description = "What stands in front of the function; an HTTP API is for accounts that forbid public function policies."
  type        = string
  default     = "function-url"
  nullable    = false

  validation {
    condition     = contains(["function-url", "http-api"], var.endpoint)
    error_message = "endpoint: ${jsonencode(var.endpoint)} is not function-url or http-api."
  }
}

variable "api_rate_limit" {
  description = "The calls a second that an HTTP API takes, and at once, so that strangers cannot use up the account's."
  type        = number
  default     = 1000
  nullable    = false

  validation {
    condition     = var.api_rate_limit % 1 == 0 && var.api_rate_limit >= 1 && var.api_rate_limit <= 10000
    error_message = "api_rate_limit: ${jsonencode(var.api_rate_limit)} is not a whole number from 1 to 10000."
  }
}

variable "memory_size" {
  description = "The admission function's memory in MiB; more shortens a cold start."
  type        = number
  default     = 512
  nullable    = false

  validation {
    condition     = var.memory_size % 1 == 0 && var.memory_size >= 128 && var.memory_size <= 10240
    error_message = "memory_size: ${jsonencode(var.memory_size)} is not a whole number from 128 to 10240."
  }
}

variable "provisioned_concurrency" {
  description = "Environments that are kept warm."
  type        = number
  default     = null

  validation {
    condition     = var.provisioned_concurrency == null ? true : var.provisioned_concurrency % 1 == 0 && var.provisioned_concurrency >= 0 && var.provisioned_concurrency <= 10000
    error_message = "provisioned_concurrency: ${jsonencode(var.provisioned_concurrency)} is not a whole number from 0 to 10000."
  }

  validation {
    condition     = var.provisioned_concurrency == null ? true : var.provisioned_concurrency <= coalesce(var.reserved_concurrency, var.provisioned_concurrency)
    error_message = "provisioned_concurrency: must not be above reserved_concurrency."
  }
}

variable "reserved_concurrency" {
  description = "The most environments; N also caps calls at 10 N a second, and a throttled call is an unsized pod."
  type        = number
  default     = null

  validation {
    condition     = var.reserved_concurrency == null ? true : var.reserved_concurrency % 1 == 0 && var.reserved_concurrency >= 1 && var.reserved_concurrency <= 10000
    error_message = "reserved_concurrency: ${jsonencode(var.reserved_concurrency)} is not a whole number from 1 to 10000."
  }
}

variable "installer" {
  description = "Without it nothing in the stack is a cluster admin, and you apply `vpa-webhook manifests` yourself."
  type        = bool
  default     = true
  nullable    = false
}

variable "token_versions" {
  description = "Each number is one generated token; all are accepted, and the first is registered."
  type        = list(number)
  default     = [1]
  nullable    = false

  validation {
    condition     = alltrue([for item in var.token_versions : item % 1 == 0 && item >= 1 && item <= 1000000])
    error_message = "token_versions: an item of ${jsonencode(var.token_versions)} is not a whole number from 1 to 1000000."
  }

  validation {
    condition     = contains([1, 2, 3], length(var.token_versions)) && length(distinct(var.token_versions)) == length(var.token_versions)
    error_message = "token_versions: must list one to three different numbers."
  }
}

variable "revision" {
  description = "Any change to it makes the installer apply the cluster's side again, which undoes changes made by hand."
  type        = string
  default     = null
}

variable "log_retention_days" {
  description = "For every log group."
  type        = number
  default     = 30
  nullable    = false

  validation {
    condition     = var.log_retention_days % 1 == 0 && var.log_retention_days >= 1 && var.log_retention_days <= 9999
    error_message = "log_retention_days: ${jsonencode(var.log_retention_days)} is not a whole number from 1 to 9999."
  }

  validation {
    condition     = contains([1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653, 9999], var.log_retention_days)
    error_message = "log_retention_days: ${jsonencode(var.log_retention_days)} is not one that CloudWatch offers, such as 7, 14, 30, 90 or 365, or 9999 for ever."
  }
}

variable "alarm_topic_arn" {
  description = "The SNS topic that the alarms notify."
  type        = string
  default     = null

  validation {
    condition     = var.alarm_topic_arn == null || var.alarm_topic_arn == "" ? true : can(regex("^arn:[a-z-]+:sns:[a-z0-9-]+:[0-9]{12}:.+$", var.alarm_topic_arn))
    error_message = "alarm_topic_arn: ${jsonencode(var.alarm_topic_arn)} is not an SNS topic's ARN."
  }
}

variable "region" {
  description = "The cluster's Region, if it is not the provider's."
  type        = string
  default     = null
}

variable "permissions_boundary" {
  description = "The ARN of the policy that is the permissions boundary of every role."
  type        = string
  default     = null
}

variable "tags" {
  description = "Tags for every resource that takes them."
  type        = map(string)
  default     = {}
}
