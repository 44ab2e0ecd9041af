from judges.cli import main

main()
