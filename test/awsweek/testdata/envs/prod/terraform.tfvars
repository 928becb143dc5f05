project           = "shop"
database_password = "dummy-database-password"
