# SPDX-License-Identifier: GPL-2.0
"""Builds the C part of the Python package, with libkbloom linked into it."""
import os
import subprocess
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext


class BuildWithLibrary(build_ext):  # type: ignore[misc]
    def get_ext_filename(self, fullname: str) -> str:
        # Python 3.15 would put the platform in the name, where older ones do not look.
        return os.path.join(*fullname.split(".")) + ".abi3.so"

    def build_extension(self, extension: Extension) -> None:
        out = os.path.abspath(self.build_temp)
        archive = os.path.join(out, "libkbloom.a")
        make = ["make", "-s", "--no-print-directory", "-C", "lib", f"OUT={out}"]
        if subprocess.call(["sh", "packaging/check-headers", "lib"]):
            raise SystemExit(1)
        subprocess.check_call([*make, f"-j{os.cpu_count()}", "static"])
        libraries = subprocess.check_output([*make, "print-libs"], text=True)
        extension.extra_objects = [archive]
        extension.depends = [archive, *glob("python/native/*.h")]
        extension.extra_link_args = [*libraries.split(), "-Wl,--exclude-libs,ALL"]
        super().build_extension(extension)


setup(
    ext_modules=[
        Extension(
            "kbloom._native",
            sorted(glob("python/native/*.c")),
            include_dirs=["include"],
            define_macros=[("Py_LIMITED_API", "0x030A0000")],
            extra_compile_args=["-fvisibility=hidden", "-fno-plt"],
            py_limited_api=True,
        )
    ],
    cmdclass={"build_ext": BuildWithLibrary},
    options={
        "build": {"build_base": "build/python"},
        "bdist_wheel": {"py_limited_api": "cp310"},
    },
)
