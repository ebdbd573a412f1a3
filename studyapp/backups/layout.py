"""What a backup's zip holds."""

FORMAT = 1
MANIFEST = "setwise-backup.json"
DATABASE = "database"
FILES = "files"
