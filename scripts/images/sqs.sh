#!/usr/bin/env bash
# A stand-in for LocalStack's image, with the simulator inside.
set -euo pipefail

scripts/images/go-program "$1" ./scripts/images/sqs
echo 'EXPOSE 4566 4510'
