locals {
  zips = { for name in local.functions : name => "${path.module}/bundles/${name}.zip" }

  # A checkout has no zips until it is built, and a precondition says so.
  zip_hashes = { for name, zip in local.zips : name => try(filebase64sha256(zip), "") }

  runtime      = "nodejs24.x"
  architecture = "arm64"

  cluster_environment = {
    CLUSTER_NAME     = var.cluster_name
    CLUSTER_ENDPOINT = local.cluster.endpoint
    # PEM is a quarter shorter than its base64.
    CLUSTER_CA = base64decode(local.cluster_ca)
  }

  environments = {
    for function, settings in local.function_settings : function => merge(
      local.cluster_environment,
      { POWERTOOLS_SERVICE_NAME = var.cluster_name },
      { for variable, text in settings : variable => text if text != "" },
    )
  }

  # Of Lambda's 4 KB, space is kept for the tokens' digests, which the first plan does not know, and for a second CA.
  # EKS adds that by itself, and the apply that picks it up must not be the one that fails.
  environment_bytes = 4096 - 256 - (length(regexall("BEGIN CERTIFICATE", local.cluster_environment.CLUSTER_CA)) > 1 ? 0 : 1150)
  bytes_too_many    = max([for variables in local.environments : length(jsonencode(variables))]...) - local.environment_bytes

  cluster_function_configs = {
    admission = {
      description          = "Sizes pods from VPA recommendations"
      memory_size          = var.memory_size
      timeout              = var.timeout_seconds + 1
      reserved_concurrency = var.reserved_concurrency
      environment          = merge(local.environments.admission, { WEBHOOK_TOKEN_SHA256 = join(",", values(local.token_digests)) })
    }
    heartbeat = {
      description          = "Renews the updater's Lease while the webhook works"
      memory_size          = 512
      timeout              = local.heartbeat_timeout
      reserved_concurrency = null
      environment          = local.environments.heartbeat
    }
  }
}

# The variables' validation checks only a policy's form. Here the functions' own parser reads every value, so that one
# which they could not start with fails the apply before they change. A call that failed is made again by the next apply.
resource "aws_lambda_invocation" "settings_check" {
  region        = var.region
  function_name = aws_lambda_function.token_digest.function_name
  triggers      = { parser = local.zip_hashes["token-digest"] }
  input         = jsonencode({ Settings = local.function_settings })
}

resource "aws_lambda_function" "this" {
  for_each = toset(["admission", "heartbeat"])

  region                         = var.region
  function_name                  = "${local.name}-${each.key}"
  description                    = local.cluster_function_configs[each.key].description
  role                           = aws_iam_role.function[each.key].arn
  filename                       = local.zips[each.key]
  source_code_hash               = local.zip_hashes[each.key]
  handler                        = "index.handler"
  runtime                        = local.runtime
  architectures                  = [local.architecture]
  memory_size                    = local.cluster_function_configs[each.key].memory_size
  timeout                        = local.cluster_function_configs[each.key].timeout
  reserved_concurrent_executions = local.cluster_function_configs[each.key].reserved_concurrency
  publish                        = each.key == "admission"
  tags                           = var.tags

  environment {
    variables = local.cluster_function_configs[each.key].environment
  }

  dynamic "vpc_config" {
    for_each = aws_security_group.functions[*].id

    content {
      subnet_ids         = var.subnets
      security_group_ids = [vpc_config.value]
    }
  }

  depends_on = [
    aws_eks_access_entry.function,
    aws_iam_role_policy.logs,
    aws_lambda_invocation.settings_check,
    aws_vpc_security_group_egress_rule.https,
    aws_vpc_security_group_ingress_rule.cluster,
  ]

  lifecycle {
    precondition {
      condition     = local.bytes_too_many <= 0
      error_message = "The settings are ${local.bytes_too_many} bytes too long for Lambda's 4 KB of environment, which must have space for two CAs: list fewer namespaces, and turn the others off with the annotation vpa-webhook.io/mode."
    }
  }
}

resource "aws_lambda_alias" "live" {
  region           = var.region
  name             = "live"
  function_name    = aws_lambda_function.this["admission"].function_name
  function_version = aws_lambda_function.this["admission"].version
}

resource "aws_lambda_provisioned_concurrency_config" "live" {
  count = coalesce(var.provisioned_concurrency, 0) > 0 ? 1 : 0

  region                            = var.region
  function_name                     = aws_lambda_alias.live.function_name
  qualifier                         = aws_lambda_alias.live.name
  provisioned_concurrent_executions = var.provisioned_concurrency
}
