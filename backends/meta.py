"""The meta device: shapes, dtypes, aliasing and errors, without data."""

from opinfo import Backend


class Meta(Backend):
    name = "meta"
    device = "meta"
    has_data = False
    few_samples = True
    areas = ("foreach", "recurrent", "language_models", "second_derivatives")
    needs_data_error = (
        r"data.(in)?dependent|cannot be called on meta tensors|copy out of meta tensor|without output_size"
    )
    script = ""
