"""The same jobs in other libraries, each written as well as we know how."""
