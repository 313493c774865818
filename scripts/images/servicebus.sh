#!/usr/bin/env bash
# A stand-in for both of the Service Bus emulator's images, with the simulator inside.
set -euo pipefail

scripts/images/go-program "$1" ./scripts/images/servicebus
echo 'EXPOSE 1433 5300 5672'
