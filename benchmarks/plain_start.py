"""Start a host's web profile on loopback, wait as long as a trial boot lets it settle, and end it."""

import subprocess
import sys
import time

argv = [sys.argv[1], "--profile", "web", "--host", "127.0.0.1", "--port", "0", "--no-open"]
with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as host:
    ready = any(b"dsh web: http" in line for line in host.stdout)
    time.sleep(float(sys.argv[2]))
    host.kill()
sys.exit(not ready)
