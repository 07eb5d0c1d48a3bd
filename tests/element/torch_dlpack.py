"""The element takes PyTorch's tensors and gives it tensors, through DLPack and without a copy.

usage: torch_dlpack.py PLUGIN LIBRARY [cuda|cpu]

`cpu` checks the same in system memory.
"""

import gc

from torch_rig import DEVICE, VERSIONED_NAME, Case, Stream, main, to_versioned, torch


class DLPackTest(Case):
    def test_tensor_is_the_buffer_and_outlives_the_pipeline(self):
        for output, dtype in (("power", torch.float32), ("complex", torch.complex64)):
            stream = Stream(output)
            tensor, pointer, mapped, right = stream.next_batch()
            stream.close()
            self.assertEqual((tensor.device.type, tensor.dtype), (DEVICE, dtype))
            self.assertEqual(pointer, tensor.data_ptr() if DEVICE == "cuda" else None)
            self.assertTrue(torch.equal(tensor.cpu(), mapped))
            self.assert_right(tensor, right)

    def test_kept_tensors_stay_right_and_freed_ones_return_to_the_pool(self):
        stream = Stream("power")
        self.addCleanup(stream.close)
        kept = [stream.next_batch() for _ in range(40)]
        self.assertEqual([kept[0][0].device.type, kept[-1][0].device.type], [DEVICE, "cpu"])
        for tensor, _, _, right in kept:
            self.assert_right(tensor, right)

        del kept
        gc.collect()
        for _ in range(40):
            tensor, _, _, right = stream.next_batch()
            self.assertEqual(tensor.device.type, DEVICE)
            self.assert_right(tensor, right)

    def test_input_is_read_where_it_lies(self):
        stream = Stream(input_device=DEVICE)
        self.addCleanup(stream.close)
        for _ in range(3):
            # The frames that span two tensors come in a buffer of their own.
            right, parts = stream.push_batch(), []
            while sum(map(len, parts)) < len(right):
                parts.append(stream.pull()[2])
            self.assert_right(torch.cat(parts), right)
        if DEVICE == "cuda":
            self.assertNotIn("batches-in-place=(guint64)0", stream.read_stats())

    def test_a_versioned_tensor(self):
        if torch.__version__ < "2.9":
            self.skipTest("this PyTorch is too old for versioned tensors")
        stream = Stream()
        self.addCleanup(stream.close)
        tensor, _, _, right = stream.next_batch(to_versioned, VERSIONED_NAME)
        self.assert_right(tensor, right)


if __name__ == "__main__":
    main()
