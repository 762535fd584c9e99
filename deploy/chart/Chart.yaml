apiVersion: v2
name: tandem
description: An order service and an inventory service that stay in step
type: application
version: 0.1.0
appVersion: 0.1.0
# The first in which a preStop hook can sleep without a shell.
kubeVersion: ">=1.30.0-0"
