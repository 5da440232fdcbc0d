"""The provider as Hermes's own loader gives it, against the real daemon and a stalling one."""

import http.server
import json
import os
import subprocess
import sys
import tempfile
import threading
import time
import unittest
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from agent import memory_provider
from plugins.memory import load_memory_provider
from plugins.memory.config_schema import get_provider_config_schema

CRASH = """
import os, sys
from plugins.memory import load_memory_provider
provider = load_memory_provider("brain")
provider.initialize("crashed", hermes_home=sys.argv[1])
provider.prefetch("anything")
provider.sync_turn("The first walrus", "ok")
provider.sync_turn("The second walrus", "ok")
os.kill(os.getpid(), 9)
"""


def brainctl(*arguments):
    done = subprocess.run(
        ["brainctl", "--json", *arguments], check=True, capture_output=True
    )
    return json.loads(done.stdout)


def wait_until(holds):
    deadline = time.monotonic() + 120
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


class Scripted(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.answer("health", {"ok": True})

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        operation = self.path.split("?")[0].removeprefix("/v1/")
        self.answer(operation, {"text": "recalled", "count": 1})

    def answer(self, operation, reply):
        self.server.calls.append(operation)
        if operation in self.server.stalled:
            self.server.release.wait()
        self.send_response(500 if operation in self.server.failing else 200)
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


class ProviderTest(unittest.TestCase):
    def setUp(self):
        self.home = Path(tempfile.mkdtemp())

    def configure(self, **values):
        load_memory_provider("brain").save_config(values, str(self.home))

    def start(self, session="s", **context):
        provider = load_memory_provider("brain")
        provider.initialize(session, hermes_home=str(self.home), **context)
        self.addCleanup(provider.shutdown)
        return provider

    def queued(self):
        return len(list(self.home.glob("brain/outbox/*.json")))

    def scripted(self, stalled=(), failing=(), **values):
        server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Scripted)
        server.calls, server.stalled, server.failing = [], stalled, failing
        server.release = threading.Event()
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, daemon=True).start()
        endpoint = f"http://127.0.0.1:{server.server_port}"
        patient = {"recall_timeout": 100, "health_timeout": 100}
        self.configure(endpoint=endpoint, health_retry_seconds=1000, **patient | values)
        provider = self.start()
        self.addCleanup(server.release.set)
        return server, provider

    def round_trip(self, **values):
        self.configure(recall_timeout=100, health_timeout=100, **values)
        first = self.start("first")
        first.sync_turn("The gate code is walrus \ud800", "Noted.")
        first.shutdown()
        # A conversation is given a memory only once, and the tests share a workspace.
        second = self.start(f"second-{time.monotonic_ns()}")
        self.assertIn("walrus", second.prefetch("What is the gate code?"))
        return second

    def test_settings_have_remes_defaults_and_validation(self):
        self.configure(mode="HTTP", recall_timeout="")
        file = self.home / "brain/config.json"
        saved = json.loads(file.read_text())
        numbers = {
            "recall_limit": 5,
            "recall_timeout": 5,
            "request_timeout": 600,
            "health_timeout": 2,
            "health_retry_seconds": 30,
            "shutdown_timeout": 30,
        }
        self.assertEqual(saved, saved | numbers | {"mode": "service"})
        for key, value in [
            ("mode", "cloud"),
            ("mode", "embedded"),
            ("endpoint", "localhost:2333"),
            ("endpoint", "http://me:word@localhost"),
            ("endpoint", "http://localhost/?token=1"),
            ("endpoint", "http://localhost:port"),
            ("recall_limit", 1.5),
            ("recall_limit", True),
            ("recall_timeout", 0),
            ("request_timeout", "inf"),
            ("shutdown_timeout", "soon"),
        ]:
            with self.assertRaisesRegex(ValueError, key):
                self.configure(**{key: value})
        self.assertEqual(json.loads(file.read_text()), saved)
        wizard = {field["key"] for field in self.start().get_config_schema()}
        dashboard = {field.key for field in get_provider_config_schema("brain").fields}
        self.assertEqual([wizard, dashboard], [set(saved) | {"token"}] * 2)

    def test_only_a_primary_context_writes(self):
        self.configure(workspace="contexts")
        for context in ["cron", "flush", "subagent", "primary"]:
            provider = self.start(agent_context=context)
            provider.on_session_switch("switched")
            provider.sync_turn(context, "")
            provider.shutdown()
        [memory] = brainctl("--room", "contexts", "recall")["memories"]
        self.assertEqual(
            (memory["content"], memory["session_id"]), ("primary", "hermes-switched")
        )

    def test_the_indicator_counts_the_latest_recall(self):
        provider = self.round_trip()
        with mock.patch.object(
            memory_provider, "RecallStatus", SimpleNamespace, create=True
        ):
            self.assertEqual(provider.recall_status().provider_label, "Brain")
            self.assertEqual(provider.prefetch("volcanoes"), "")
            self.assertIsNone(provider.recall_status())

    def test_a_memory_is_given_again_after_a_compaction(self):
        self.round_trip(workspace="compaction")
        for context in ["primary", "cron"]:
            provider = self.start(context, agent_context=context)
            self.assertIn("walrus", provider.prefetch("What is the gate code?"))
            provider.on_session_switch(context)
            self.assertEqual(provider.prefetch("What is the gate code?"), "")
            provider.on_session_switch(context, reason="compression")
            self.assertIn("walrus", provider.prefetch("What is the gate code?"))

    def test_a_refused_report_of_a_compaction_does_not_stop_recall(self):
        _, provider = self.scripted(failing=["memory_conversation"])
        with self.assertLogs(level="WARNING"):
            provider.on_session_switch("s", reason="compression")
            self.assertEqual(provider.prefetch("anything"), "recalled")

    def test_http_with_a_token_and_a_secret_path(self):
        listener = brainctl("ui")["url"]
        endpoint, token = listener.split("/?token=")
        with mock.patch.dict(os.environ, BRAIN_TOKEN=token):
            self.round_trip(endpoint=endpoint).shutdown()
        self.round_trip(
            endpoint=brainctl("--room", "door", "memory", "serve")["endpoint"]
        )

    def test_a_crash_with_no_daemon_loses_no_turn(self):
        self.configure(endpoint=str(self.home / "absent.sock"), workspace="crash")
        subprocess.run(
            [sys.executable, "-c", CRASH, self.home], check=False, capture_output=True
        )
        self.assertEqual(self.queued(), 2)
        self.configure(endpoint="")
        self.start()
        wait_until(lambda: not self.queued())
        newest = brainctl("--room", "crash", "recall")["memories"]
        self.assertEqual(
            [memory["content"] for memory in reversed(newest)],
            ["The first walrus", "ok", "The second walrus", "ok"],
        )

    def test_a_stopped_daemon_is_started_again(self):
        provider = self.round_trip()
        brainctl("daemon", "stop")
        self.assertIn("walrus", provider.prefetch("gate code", session_id="third"))

    def test_an_embedded_daemon_ends_with_its_last_user_and_its_folder_can_move(self):
        folder, moved = self.home / "a", self.home / "b"
        socket = folder / ".brain/brain.sock"
        one = self.round_trip(mode="embedded", workspace_dir=str(folder))
        two = self.start()
        two.prefetch("gate code")
        one.shutdown()
        self.assertTrue(socket.exists())
        two.shutdown()
        self.assertFalse(socket.exists())
        subprocess.run([sys.executable, "-c", CRASH, self.home], check=False)
        wait_until(lambda: not socket.exists())
        self.start().shutdown()
        folder.rename(moved)
        self.configure(workspace_dir=str(moved))
        self.assertIn("second walrus", self.start("later").prefetch("walrus"))
        self.assertFalse(folder.exists())

    def test_recall_never_waits_behind_a_write(self):
        server, provider = self.scripted(stalled=["capture"], shutdown_timeout=0.1)
        provider.sync_turn("a", "b")
        wait_until(lambda: "capture" in server.calls)
        self.assertEqual(provider.prefetch("anything"), "recalled")
        provider.shutdown()
        self.assertEqual(self.queued(), 1)

    def test_a_failed_write_is_kept_and_does_not_stop_recall(self):
        server, provider = self.scripted(failing=["capture"])
        with self.assertLogs(level="WARNING") as logs:
            provider.sync_turn("a", "b")
            wait_until(lambda: logs.output)
        provider.sync_turn("c", "d")
        self.assertEqual(provider.prefetch("anything"), "recalled")
        self.assertEqual((server.calls.count("capture"), self.queued()), (1, 2))
        server.failing = []
        provider.shutdown()
        self.assertEqual(self.queued(), 0)

    def test_a_slow_recall_is_given_up_and_does_not_stop_writes(self):
        server, provider = self.scripted(stalled=["memory_context"], recall_timeout=1)
        with self.assertLogs(level="WARNING"):
            self.assertEqual([provider.prefetch("a"), provider.prefetch("b")], ["", ""])
        provider.sync_turn("a", "b")
        wait_until(lambda: not self.queued() and "memory_context" in server.calls)
        self.assertEqual(server.calls.count("memory_context"), 1)

    def test_a_failed_health_check_is_not_repeated_at_once(self):
        server, provider = self.scripted(failing=["health"])
        self.assertEqual([provider.prefetch("a"), provider.prefetch("b")], ["", ""])
        self.assertEqual(server.calls, ["health"])


unittest.main()
