"""The operators that the compilers' expectations were recorded for. They reach all of eager mode's Core ATen."""

_TORCH = """
    __getitem__ _native_batch_norm_legit _native_batch_norm_legit_no_training abs acos acosh add addmm alias_copy amax
    amin any arange argmax argmin as_strided asin asinh atan atan2 atanh bitwise_and bitwise_not bitwise_or bitwise_xor
    bmm cat cdist ceil clamp clone constant_pad_nd convolution cos cosh cumsum diagonal div empty empty_strided eq erf
    exp expand expm1 fft.irfft fft.rfft fill flip floor fmod full full_like gather ge grid_sampler_2d gt index_put
    index_select isinf isnan item le log log10 log1p log2 log_softmax logical_and logical_not logical_or logical_xor lt
    masked_scatter max max_pool2d_with_indices_backward maximum mean min minimum mm mul native_dropout native_group_norm
    native_layer_norm ne neg nonzero permute pow prod rand randn randperm reciprocal remainder repeat resize_ round
    rsqrt scalar_tensor scatter scatter_add scatter_reduce select select_scatter sigmoid sign sin sinh slice
    slice_scatter softmax sort split_with_sizes sqrt squeeze sub sum tan tanh to topk trunc unsqueeze var view where
"""
_FUNCTIONAL = """
    adaptive_avg_pool1d adaptive_avg_pool2d adaptive_avg_pool3d avg_pool1d avg_pool2d avg_pool3d elu embedding
    embedding_bag fold gelu group_norm hardtanh interpolate leaky_relu max_pool2d max_pool3d pad pdist relu
"""
_ATEN = "add.Scalar copy.default div.Scalar div.Scalar_mode mul.Scalar sub.Scalar"

CORE_ATEN = (
    *_TORCH.split(),
    *(f"nn.functional.{name}" for name in _FUNCTIONAL.split()),
    *(f"ops.aten.{name}" for name in _ATEN.split()),
)
