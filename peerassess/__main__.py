from peerassess.cli import main

main(prog_name="peerassess")
