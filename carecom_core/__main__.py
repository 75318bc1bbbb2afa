from carecom_core.cli import main

raise SystemExit(main())
