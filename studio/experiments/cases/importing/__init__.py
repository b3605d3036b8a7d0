"""Cases from spreadsheets and JSON Lines."""
