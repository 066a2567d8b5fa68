"""`inspect`, `verify` and `bench`. The package loads the importer only once one of them is called."""
