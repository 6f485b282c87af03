from teamlens.cli import main

main()
