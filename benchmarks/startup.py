"""How long the commands that need no data take, beside importing pandas."""

from harness import HEADER, print_row, time_command, time_process

if __name__ == "__main__":
    print(HEADER)
    pandas_seconds = min(time_process("-c", "import pandas")[0] for _ in range(7))
    for arguments in (["--help"], ["list"]):
        seconds, memory = min(time_command(*arguments) for _ in range(7))
        print_row(
            f"`factorzoo {arguments[0]}`", seconds, '`python -c "import pandas"`', pandas_seconds, memory
        )
