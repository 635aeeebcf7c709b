"""Holds the four shims to the same arguments and values of any type, database and side effect."""

import json
import unittest

import shims_test
from shims_test import Message

TERMS: Message = {"operations": {"echo": "answer", "copy": "answer"}, "flags": [], "results": ["value"]}
LOST: Message = {"error": "the connection was lost", "kind": "connection"}


class Store(unittest.TestCase):
    puppet: type["shims_test.Shim"]

    def setUp(self) -> None:
        self.shim = self.puppet()
        self.addCleanup(self.shim.doCleanups)
        self.shim.terms = TERMS
        self.assertCountEqual(self.shim.start()["functions"], ["echo", "copy"])

    def expect(self, event: Message, **reply: object) -> None:
        self.reply_to(self.shim.receive(), event, reply)

    def reply_to(self, sent: Message, event: Message, reply: Message) -> None:
        ask = sent.pop("ask")
        self.assertEqual(sent, event)
        print(json.dumps({"op": "reply", "ask": ask, **reply}), file=self.shim.input, flush=True)

    def test_an_argument_of_any_name_and_type_comes_back_as_the_value(self) -> None:
        values = ["text", 1.5, True, [{"key": [1], "quantity": "a"}], {"a": {"b": ["c", 2]}}]
        for name in "value", "user", "quantity", "items", "token", "keys", "db", "started", "field", "call", "ask":
            for value in values:
                with self.subTest(name=name, value=value):
                    reply = self.shim.ask("echo", which=name, **{name: value})
                    self.assertEqual(reply, {"type": "ok", "value": value})

    def test_requests_get_their_own_replies(self) -> None:
        first = self.shim.send("copy", client=1, key="a", request_id="request1")
        waiting = self.shim.receive()
        second = self.shim.send("copy", client=2, key="b")
        self.expect({"event": "db.get", "call": second, "key": "b"})
        self.expect({"event": "db.set", "call": second, "key": "copy", "value": False})
        self.expect({"event": "effect", "call": second, "request_id": "b"}, value="receipt1")
        self.assertEqual(self.shim.receive(), {"id": second, "type": "ok", "value": "receipt1"})

        self.reply_to(waiting, {"event": "db.get", "call": first, "key": "a"}, {"value": ""})
        self.expect({"event": "db.set", "call": first, "key": "copy", "value": ""})
        self.expect({"event": "effect", "call": first, "request_id": "request1"}, value="receipt2")
        self.assertEqual(self.shim.receive(), {"id": first, "type": "ok", "value": "receipt2"})

    def test_a_lost_request_is_an_error_of_the_connection(self) -> None:
        call = self.shim.send("copy", client=1, key="a")
        self.expect({"event": "db.get", "call": call, "key": "a"}, **LOST)
        self.shim.assert_unknown(self.shim.receive(), LOST["error"], "connection")


class Node(Store):
    puppet = shims_test.Node


class Python(Store):
    puppet = shims_test.Python


class Asyncio(Store):
    puppet = shims_test.Asyncio

    def test_the_reply_to_a_cancelled_call_is_dropped(self) -> None:
        call = self.shim.send("copy", client=1, key="a")
        waiting = self.shim.receive()
        cancel = self.shim.send("cancel", client=1, call=call)
        replies = {reply["id"]: reply["type"] for reply in (self.shim.receive(), self.shim.receive())}
        self.assertEqual(replies, {call: "info", cancel: "ok"})
        self.reply_to(waiting, {"event": "db.get", "call": call, "key": "a"}, {"value": "late"})
        self.assertEqual(self.shim.ask("echo", which="key", key="next"), {"type": "ok", "value": "next"})


class Go(Store):
    puppet = shims_test.Go


class Java(Store):
    puppet = shims_test.Java


del Store  # Only its subclasses name a puppet.

if __name__ == "__main__":
    unittest.main()
