"""RQ's Queue and SimpleWorker. A job's id is its task, and each worker has a thread."""

import math
import threading
import time
import traceback

from redis import Redis, RedisError
from rq import Queue, Retry, SimpleWorker
from rq.job import Job
from rq.timeouts import TimerDeathPenalty

from connect import connect, kind_of
from lockstep import Adapter, Call, Init, serve

current = threading.local()


def handle(task: str) -> None:
    current.call.started(task, current.lease_ms)
    current.call.finished(task)


class ThreadWorker(SimpleWorker):
    """Uses no signals, which only the main thread gets, and holds a job for the TTL."""

    death_penalty_class = TimerDeathPenalty

    def __init__(self, call: Call, redis: Redis) -> None:
        self.call = call
        self.ttl_s = math.ceil(call.ttl_ms / 1000)
        # An idle worker looks for abandoned jobs when its wait ends, which is 15 s before its own TTL.
        wait_s = math.ceil(self.ttl_s / 2)
        super().__init__([call.key], connection=redis, worker_ttl=wait_s + 15, maintenance_interval=wait_s)

    def _install_signal_handlers(self) -> None:
        pass

    def _set_ip_address(self, connection: Redis) -> None:
        self.ip_address = "unknown"  # CLIENT LIST tells of the real machine, so trials would not repeat.

    def get_heartbeat_ttl(self, job: Job, working_time: float = 0.0) -> int:
        return self.ttl_s

    def execute_job(self, job: Job, queue: Queue) -> None:
        # RQ is about to register the job as started, with a deadline that it rounds down to a second.
        current.call, current.lease_ms = self.call, self.call.elapsed() + (self.ttl_s - 1) * 1000
        super().execute_job(job, queue)


def supervise(call: Call, redis: Redis) -> None:
    """RQ's worker quits on most errors, and counts on being started again."""
    while True:
        try:
            ThreadWorker(call, redis).work(logging_level="WARNING")
        except (RedisError, ValueError):  # A worker that registers twice takes its own name for another's.
            traceback.print_exc()
        time.sleep(call.ttl_ms / 10_000)


def start(init: Init) -> Adapter:
    redis = connect(init)
    retries = init.options.get("retries", 0)

    def put(call: Call) -> bool:
        retry = Retry(max=retries) if retries else None
        Queue(call.key, redis).enqueue("__main__.handle", call.task, job_id=call.task, job_timeout=-1, retry=retry)
        return True

    def consume(call: Call) -> None:
        threading.Thread(target=supervise, args=(call, connect(init)), daemon=True).start()

    def sweep(call: Call) -> None:
        for task in Queue(call.key, redis).failed_job_registry.get_job_ids():
            call.dead(task)

    return Adapter("queue", reads=["key"], kind_of=kind_of, put=put, consume=consume, sweep=sweep)


serve(start)
