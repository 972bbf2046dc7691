"""For `torchrun -m vqa.commands.kg`."""

from vqa.commands.kg.main import main

raise SystemExit(main())
