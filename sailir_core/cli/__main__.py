from sailir_core.cli import main

raise SystemExit(main())
