from assay.ui.cli import main

main()
