"""Better entries for the plain tables of a finished Program, which stays as large as it is."""
