"""Obeys the orders of the fence's tests, and answers each with a line."""
import os, socket, sqlite3, sys


def obey(verb, target):
    global db
    host, _, port = target.rpartition(":")
    if verb == "tcp":
        socket.create_connection((host, int(port))).close()
    elif verb == "unix":
        with socket.socket(socket.AF_UNIX) as s:
            s.connect(target)
    elif verb in ("udp", "sendto"):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as s:
            if verb == "udp":
                s.connect((host, int(port)))
                s.send(b"hello")
            else:
                s.sendto(b"hello", (host, int(port)))
    elif verb == "open":
        db = sqlite3.connect(target, isolation_level=None)
    elif verb == "sql":
        db.execute(target).fetchall()
    elif verb == "replace":
        with open(target + ".tmp", "w") as f:
            f.write("mark")
            f.flush()
            os.fsync(f.fileno())
        os.replace(target + ".tmp", target)
    else:
        raise ValueError(verb)


for line in open(sys.argv[-1]):
    try:
        obey(*line.strip().split(" ", 1))
        print("ok", flush=True)
    except Exception as e:
        print("error:", e, flush=True)
