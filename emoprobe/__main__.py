"""`python -m emoprobe`."""

from emoprobe.run_scripts.cli import main

raise SystemExit(main())
