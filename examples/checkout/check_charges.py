"""No order is charged twice. Each line that this prints is a finding."""
import sqlite3
import sys

database = sqlite3.connect(sys.argv[1])
for order_id, times in database.execute("SELECT order_id, COUNT(*) FROM charges GROUP BY 1 HAVING COUNT(*) > 1"):
    print(f"{order_id} was charged {times} times")
