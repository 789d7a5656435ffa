locals {
  network_interface_actions = [
    "ec2:AssignPrivateIpAddresses",
    "ec2:CreateNetworkInterface",
    "ec2:DeleteNetworkInterface",
    "ec2:DescribeNetworkInterfaces",
    "ec2:DescribeSubnets",
    "ec2:UnassignPrivateIpAddresses",
  ]
}

resource "aws_iam_role_policy" "network" {
  for_each = local.in_vpc ? local.cluster_functions : []

  name = "network"
  role = aws_iam_role.function[each.key].name

  # Lambda needs these to attach the function. The function's own code does not get them.
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      { Effect = "Allow", Action = local.network_interface_actions, Resource = "*" },
      {
        Effect    = "Deny"
        Action    = local.network_interface_actions
        Resource  = "*"
        Condition = { ArnLike = { "lambda:SourceFunctionArn" = "arn:${data.aws_partition.this.partition}:lambda:*:*:function:*" } }
      },
    ]
  })
}

resource "aws_security_group" "functions" {
  count = local.in_vpc ? 1 : 0

  region      = var.region
  name_prefix = "${local.name}-"
  description = "The functions of vpa-webhook"
  vpc_id      = local.cluster.vpc_config[0].vpc_id
  tags        = var.tags

  # The group cannot go until the functions' network interfaces have, so the permissions to remove them must outlive them.
  depends_on = [aws_iam_role_policy.network]

  lifecycle {
    # When subnets is emptied, the functions must leave the group before it is deleted.
    create_before_destroy = true
    # A cluster never changes its VPC. Under a caller's depends_on it is unknown, which would replace the group.
    ignore_changes = [vpc_id]
  }
}

resource "aws_vpc_security_group_egress_rule" "https" {
  count = local.in_vpc ? 1 : 0

  region            = var.region
  security_group_id = aws_security_group.functions[0].id
  description       = "The cluster, and Secrets Manager for the installer"
  cidr_ipv4         = "0.0.0.0/0"
  ip_protocol       = "tcp"
  from_port         = 443
  to_port           = 443
  tags              = var.tags

  lifecycle {
    create_before_destroy = true
  }
}

resource "aws_vpc_security_group_ingress_rule" "cluster" {
  count = local.in_vpc ? 1 : 0

  region                       = var.region
  security_group_id            = local.cluster.vpc_config[0].cluster_security_group_id
  referenced_security_group_id = aws_security_group.functions[0].id
  ip_protocol                  = "tcp"
  from_port                    = 443
  to_port                      = 443
  tags                         = var.tags

  lifecycle {
    create_before_destroy = true
    ignore_changes        = [security_group_id]
    replace_triggered_by  = [aws_security_group.functions[0].id]
  }
}
