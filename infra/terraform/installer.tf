# Terraform saves an invocation whose update failed as done, and never tries it again. One that failed to be created is
# not saved. So every install or update creates `installation` anew, and `removal` acts only when it is destroyed.

locals {
  installation_json = jsonencode({ for name, value in local.installation : name => value if value != null })

  installer_properties = var.installer ? {
    ClusterName     = var.cluster_name
    ClusterEndpoint = local.cluster.endpoint
    ClusterCa       = local.cluster_ca
    BaseUrl         = local.base_url
    SecretArn       = aws_secretsmanager_secret.token[local.current_token].arn
    TokenDigest     = local.token_digests[local.current_token]
    FunctionVersion = aws_lambda_alias.live.function_version
    Installation    = local.installation_json
    Revision        = "${sha256(local.zip_hashes.installer)}/${var.revision == null ? "" : var.revision}"
  } : null

  # The installer's own ARN, which its environment cannot refer to.
  installer_owner = replace(aws_lambda_function.this["admission"].arn, "/-admission$/", "-installer")
  installer_input = jsonencode({ Owner = local.installer_owner, Properties = local.installer_properties })
}

# It is apart from the other functions because its environment holds the admission function's URL.
resource "aws_lambda_function" "installer" {
  count = var.installer ? 1 : 0

  region           = var.region
  function_name    = "${local.name}-installer"
  description      = "Applies and removes the cluster's side of vpa-webhook"
  role             = aws_iam_role.function["installer"].arn
  filename         = local.zips.installer
  source_code_hash = local.zip_hashes.installer
  handler          = "index.handler"
  runtime          = local.runtime
  architectures    = [local.architecture]
  memory_size      = 512
  # With provisioned concurrency, the installer waits for the new version to be warm.
  timeout = coalesce(var.provisioned_concurrency, 0) > 0 ? 720 : 300
  tags    = var.tags

  # Whoever may invoke it writes its event, so it does only what agrees with these. The admission function's version
  # must stay out: the provider cannot add an environment to a function that has none unless the plan knows all of it.
  environment {
    variables = merge(local.cluster_environment, {
      BASE_URL     = local.base_url
      TOKEN_SECRET = aws_secretsmanager_secret.token[local.current_token].arn
      TOKEN_SHA256 = local.token_digests[local.current_token]
      INSTALLATION = "sha256:${sha256(local.installation_json)}"
      OWNER        = local.installer_owner
    })
  }

  dynamic "vpc_config" {
    for_each = aws_security_group.functions[*].id

    content {
      subnet_ids         = var.subnets
      security_group_ids = [vpc_config.value]
    }
  }
}

moved {
  from = aws_lambda_function.this["installer"]
  to   = aws_lambda_function.installer[0]
}

resource "aws_eks_access_policy_association" "installer" {
  count = var.installer ? 1 : 0

  region        = var.region
  cluster_name  = var.cluster_name
  principal_arn = aws_eks_access_entry.function["installer"].principal_arn
  # No narrower access policy of EKS may create RBAC objects.
  policy_arn = "arn:${data.aws_partition.this.partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"

  access_scope {
    type = "cluster"
  }

  lifecycle {
    # Under a caller's depends_on the partition is unknown, which would replace the association.
    ignore_changes = [policy_arn]
  }
}

# It comes first, so that a destroy also cleans up after an install that was interrupted.
resource "aws_lambda_invocation" "removal" {
  count = var.installer ? 1 : 0

  region          = var.region
  function_name   = aws_lambda_function.installer[0].function_name
  input           = local.installer_input
  lifecycle_scope = "CRUD"

  # The URL is registered only once it works, and is unregistered before anything behind it goes.
  depends_on = [
    aws_apigatewayv2_route.admission,
    aws_apigatewayv2_stage.default,
    aws_eks_access_policy_association.installer,
    aws_lambda_permission.api,
    aws_lambda_provisioned_concurrency_config.live,
  ]
}

resource "aws_lambda_invocation" "installation" {
  count = var.installer ? 1 : 0

  region        = var.region
  function_name = aws_lambda_function.installer[0].function_name
  input         = local.installer_input

  depends_on = [aws_lambda_invocation.removal]
}

locals {
  installer_warnings = flatten([for call in aws_lambda_invocation.installation : lookup(jsondecode(call.result), "warnings", [])])
}

check "updater" {
  assert {
    condition     = length(local.installer_warnings) == 0
    error_message = replace(replace(join("\n", local.installer_warnings), "updaterUser", "updater_user"), "updaterNamespace", "updater_namespace")
  }
}
