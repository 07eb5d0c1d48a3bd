"""The element shares a process with an application that uses CUDA itself.

usage: torch_sharing.py PLUGIN LIBRARY
"""

import ctypes
from concurrent.futures import ThreadPoolExecutor

from torch_rig import Case, Stream, main, torch


def current_context():
    context = ctypes.c_void_p()
    ctypes.CDLL("libcuda.so.1").cuCtxGetCurrent(ctypes.byref(context))
    return context.value


# unittest runs these by the order of their names, and the last leaves CUDA broken.
class SharingTest(Case):
    def assert_on_gpu(self, stream):
        self.assertRegex(
            stream.read_stats(), r"fall-backs=\(uint\)0, backend=\(string\)(fused|cufft)"
        )

    def test_1_a_graph_is_captured_while_streams_start_run_and_stop(self):
        running = Stream(properties="backend=auto")
        self.addCleanup(running.close)
        running.next_batch()
        counter, graph, batches = torch.zeros(1, device="cuda"), torch.cuda.CUDAGraph(), []
        with torch.cuda.graph(graph):
            counter += 1
            batches += [running.next_batch()[2:] for _ in range(5)]
            for backend in "auto", "cufft":
                passing = Stream(properties=f"backend={backend}")
                batches.append(passing.next_batch()[2:])
                self.assert_on_gpu(passing)
                passing.close()
            counter += 1

        graph.replay()
        graph.replay()
        self.assertEqual(counter.item(), 4)
        self.assert_on_gpu(running)
        for mapped, right in batches:
            self.assert_right(mapped, right)

    def test_2_a_thread_without_a_context_is_left_without(self):
        def start_and_stop():
            Stream().close()
            return current_context()

        with ThreadPoolExecutor(1) as pool:
            self.assertIsNone(pool.submit(start_and_stop).result())

    def test_3_the_stream_outlives_a_failed_device_assertion(self):
        stream = Stream(properties="backend=auto output-memory=system")
        self.addCleanup(stream.close)
        batches = [stream.next_batch() for _ in range(3)]
        self.assert_on_gpu(stream)
        with self.assertRaisesRegex(RuntimeError, "assert"):
            torch.zeros(1, device="cuda")[torch.tensor([5], device="cuda")].item()

        batches += [stream.next_batch() for _ in range(10)]
        self.assertIn("fall-backs=(uint)1, backend=(string)cpu", stream.read_stats())
        for tensor, _, _, right in batches:
            self.assert_right(tensor, right)


if __name__ == "__main__":
    main()
