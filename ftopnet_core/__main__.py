from ftopnet_core.cli import main

raise SystemExit(main())
