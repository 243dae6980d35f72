//! Links libfern_task statically, so that a program needs no rpath: the installed one, or else our own build.

use std::env::var;
use std::path::{Path, PathBuf};
use std::process::{Command, exit};

const SOURCES: &str = "Makefile mk/library.mk go.mod go.sum include capi core reactor stacks internal";

fn main() {
    for name in ["PKG_CONFIG", "PKG_CONFIG_PATH", "PKG_CONFIG_LIBDIR", "GO"] {
        println!("cargo::rerun-if-env-changed={name}");
    }
    if var("DOCS_RS").is_ok() {
        return;
    }
    check_target();
    let folder = installed().unwrap_or_else(build);
    println!("cargo::rustc-link-search=native={}", folder.display());
    println!("cargo::rustc-link-lib=static=fern_task");
}

fn fail(message: &str) -> ! {
    eprintln!("{message}");
    exit(1)
}

fn target(property: &str) -> String {
    var(format!("CARGO_CFG_TARGET_{property}")).unwrap_or_default()
}

fn is_cross() -> bool {
    var("HOST") != var("TARGET")
}

/// src/thread_exit.rs depends on a dynamic glibc.
fn check_target() {
    let supported = target("OS") == "linux"
        && target("ENV") == "gnu"
        && ["x86_64", "aarch64"].contains(&target("ARCH").as_str())
        && !target("FEATURE").contains("crt-static");
    if !supported {
        fail("fern-task needs Linux on x86-64 or arm64, with glibc linked dynamically");
    }
}

/// The folder of an installed archive of this very version.
fn installed() -> Option<PathBuf> {
    // The default pkg-config describes the build machine.
    let program = var("PKG_CONFIG").ok().or((!is_cross()).then(|| "pkg-config".into()))?;
    let module = concat!("fern_task = ", env!("CARGO_PKG_VERSION"));
    let answer = Command::new(program).args(["--variable=libdir", module]).output().ok()?;
    let folder = PathBuf::from(str::from_utf8(&answer.stdout).ok()?.trim_end());
    let archive = folder.join("libfern_task.a");
    (answer.status.success() && archive.is_file()).then(|| {
        println!("cargo::rerun-if-changed={}", archive.display());
        folder
    })
}

fn build() -> PathBuf {
    // In a checkout this follows the link to its top; in a package it stays in native/.
    let makefile = Path::new("native/Makefile").canonicalize().expect("the library's source is missing");
    let root = makefile.parent().unwrap();
    for source in SOURCES.split(' ') {
        println!("cargo::rerun-if-changed={}", root.join(source).display());
    }
    let go = var("GO").unwrap_or("go".into());
    if Command::new(&go).arg("version").output().is_err() {
        fail(&format!(
            "fern-task is built from source with Go, and `{go}` does not run. Install Go from \
             https://go.dev/dl/ and put it on PATH, or install libfern_task where pkg-config finds it."
        ));
    }

    // make cannot name a file that has a space in its path, so it works in a copy, with relative names.
    let work = PathBuf::from(var("OUT_DIR").unwrap()).join("native");
    let _ = std::fs::remove_dir_all(&work);
    for source in SOURCES.split(' ') {
        mirror(&root.join(source), &work.join(source)).expect("cannot copy the library's source");
    }
    let mut make = Command::new("make");
    make.current_dir(&work).args(["static", "OUT=build", "GATE=direct"]);
    make.arg(format!("ARCH={}", target("ARCH")));
    if let Ok(linker) = var("RUSTC_LINKER")
        && is_cross()
    {
        make.arg(format!("CC={linker}"));
    }
    // An outer make's variables, and an outer Go workspace, are not meant for this build.
    match make.env_remove("MAKEFLAGS").env("GOWORK", "off").status() {
        Ok(status) if status.success() => work.join("build"),
        Ok(_) => fail("`make static` could not build libfern_task"),
        Err(error) => fail(&format!("fern-task is built from source with GNU make, which does not run: {error}")),
    }
}

fn mirror(from: &Path, to: &Path) -> std::io::Result<()> {
    if from.is_dir() {
        return from.read_dir()?.try_for_each(|entry| {
            let name = entry?.file_name();
            mirror(&from.join(&name), &to.join(name))
        });
    }
    std::fs::create_dir_all(to.parent().unwrap())?;
    std::fs::copy(from, to).map(drop)
}
