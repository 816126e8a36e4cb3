"""What each kind of database needs below its tables: connections, locks, room on the disk."""
