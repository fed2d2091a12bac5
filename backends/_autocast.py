"""By device type, the operators that `torch.amp` documents as cast: to the lower precision, or to float32.

Left out are those that only some arguments lead to a listed kernel, such as `pad`, and `binary_cross_entropy`, which
CUDA refuses under autocast.
"""


def _casts(lower: str, float32: str) -> dict[str, str]:
    lists = {"lower": lower, "float32": float32}
    return {name.replace("F.", "nn.functional."): to for to, names in lists.items() for name in names.split()}


_PRODUCTS = """
    addbmm addmm baddbmm bmm matmul mm F.linear F.prelu
    F.conv1d F.conv2d F.conv3d F.conv_transpose1d F.conv_transpose2d F.conv_transpose3d
"""
_LOSSES = """
    cdist prod F.binary_cross_entropy_with_logits F.cosine_embedding_loss F.hinge_embedding_loss F.kl_div F.l1_loss
    F.margin_ranking_loss F.mse_loss F.multi_margin_loss F.multilabel_margin_loss F.nll_loss F.poisson_nll_loss
    F.soft_margin_loss F.triplet_margin_loss
"""

CASTS = {
    "cpu": _casts(
        lower=f"{_PRODUCTS} linalg.vecdot F.scaled_dot_product_attention",
        float32=f"""{_LOSSES}
            cholesky cholesky_inverse cholesky_solve geqrf inverse lu_solve nanquantile ormqr pinverse polar qr quantile
            stft svd trace triangular_solve
            F.avg_pool3d F.cross_entropy F.ctc_loss F.grid_sample F.huber_loss F.max_unpool2d F.max_unpool3d
            fft.fft fft.fft2 fft.fftn fft.hfft fft.ifft fft.ifft2 fft.ifftn fft.ihfft fft.irfft fft.irfft2 fft.irfftn
            fft.rfft fft.rfft2 fft.rfftn
            linalg.cholesky linalg.cholesky_ex linalg.cond linalg.eig linalg.eigh linalg.eigvals linalg.eigvalsh
            linalg.householder_product linalg.inv linalg.inv_ex linalg.lstsq linalg.matrix_rank linalg.qr linalg.solve
            linalg.svd linalg.svdvals linalg.tensorinv linalg.tensorsolve
        """,
    ),
    "cuda": _casts(
        lower=f"{_PRODUCTS} addmv addr linalg.multi_dot mv",
        float32=f"""{_LOSSES}
            acos asin cosh cumprod cumsum dist erfinv exp expm1 log log10 log1p log2 log_softmax pow reciprocal renorm
            rsqrt sinh softmax sum tan
            F.cosine_similarity F.group_norm F.layer_norm F.normalize F.pdist F.smooth_l1_loss F.softmin F.softplus
        """,
    ),
}
