"""A lock service that numbers its tokens, each instance for itself. With UNIQUE set they are sound."""
import itertools
import os
import uuid

from reference_service import Handler, command, done_if, listen, route, script

numbers = itertools.count(1)


@route(r"POST /counted/(\d+)/acquire")
def acquire(request, number):
    token = f"s{uuid.uuid4() if 'UNIQUE' in os.environ else next(numbers)}"
    granted = command("SET", f"lock:{number}", token, "NX", "PX", request["ttl_ms"])
    return 200 if granted else 409, {"token": token}


@route(r"POST /counted/(\d+)/release")
def release(request, number):
    script("return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1])", [f"lock:{number}"],
           request["token"])
    return done_if(True)


listen(Handler).serve_forever()
