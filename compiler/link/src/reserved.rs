//! The names that a library must not have, because its host would get the model in place of something else.
//!
//! A host puts the library's folder before the system's with `-I` and `-L`. The lists are fixed, and not read from this
//! machine, so that a document gives the same files everywhere.

/// Of `NAME.h`: ISO C and POSIX, the rest of glibc, the compilers', and what earth-system hosts commonly include.
const HEADERS: &str = "
    aio assert complex cpio ctype devctl dirent dlfcn endian errno fcntl fenv float fmtmsg fnmatch ftw glob grp iconv
    inttypes iso646 langinfo libgen libintl limits locale math monetary mqueue ndbm netdb nl_types poll pthread pwd
    regex sched search semaphore setjmp signal spawn stdalign stdarg stdatomic stdbit stdbool stdckdint stddef stdint
    stdio stdlib stdnoreturn string strings syslog tar termios tgmath threads time uchar ulimit unistd utime utmpx
    wchar wctype wordexp

    aliases alloca ar argp argz byteswap crypt elf envz err error execinfo features fpu_control fstab fts gconv getopt
    gshadow ieee754 ifaddrs lastlog link malloc mcheck memory mntent nss obstack paths printf proc_service pty re_comp
    regexp resolv sgtty shadow stab stdio_ext syscall sysexits termio thread_db ttyent ucontext utmp values wait

    ISO_Fortran_binding arm_neon arm_sve cpuid mm_malloc omp openacc quadmath stdfix syslimits unwind varargs

    Python cblas fftw3 hdf5 klu lapack lapacke mpi netcdf pnetcdf zlib";

/// Of `libNAME.so`, in the same groups.
const LIBRARIES: &str = "
    anl c c_nonshared dl m mvec nsl rt util
    asan atomic gcc gcc_eh gcc_s gcov gfortran gomp iomp5 lsan tsan ubsan
    blas curl hdf5_hl mpich netcdff openblas z";

/// Of a function such as `timer_create`, or a macro such as `R_OK`, that the library would define a second time.
const PREFIXES: &str = "
    acc cnd epoll gai memfd mtx posix_spawn_file_actions posix_spawnattr sem thrd timer timerfd tss
    EX F FE GOMP MM R TIME W X Z";

/// Of the module, in lower case: the modules that come with a compiler or MPI, and what ours imports.
const FORTRAN: &str = "
    ieee_arithmetic ieee_exceptions ieee_features iso_c_binding iso_fortran_env mpi mpi_f08 netcdf omp_lib
    omp_lib_kinds openacc strlen";

/// What a library of this name would hide or clash with.
pub fn clash(name: &str) -> Option<String> {
    let lists = |list: &str, word: &str| list.split_whitespace().any(|listed| listed == word);
    let lower = name.to_ascii_lowercase();
    if name.split('_').next() == Some("esmc") {
        Some("`esmc`, and names that start with `esmc_`, are reserved".into())
    } else if lists(HEADERS, name) || is_intrinsics_header(name) {
        Some(format!("its header would hide the system's `{name}.h`"))
    } else if lists(LIBRARIES, name) || name.starts_with("sundials_") {
        Some(format!("it would hide the system's `lib{name}.so`"))
    } else if lists(PREFIXES, name) || name.starts_with("pthread_") {
        Some(format!("the system has functions or macros that start with `{name}_`"))
    } else if lists(FORTRAN, &lower) || is_in_iso_c_binding(&lower) {
        Some(format!("Fortran has something else called `{lower}`"))
    } else if name == "fortran" {
        Some("both of its CMake targets would be `fortran::fortran`".into())
    } else {
        None
    }
}

/// Such as `immintrin`. The name that is suggested in place of one must not be taken for another.
fn is_intrinsics_header(name: &str) -> bool {
    name.ends_with("intrin") && !name.contains('_')
}

/// A module cannot import its own name. Other names that start with `c_`, such as `c_cycle`, are free.
fn is_in_iso_c_binding(lower: &str) -> bool {
    const FIRST_WORDS: &str = "
        alert associated backspace bool carriage char double f float float128 form funloc funptr horizontal int int8
        int16 int32 int64 int128 intmax intptr loc long new null ptr ptrdiff short signed size sizeof vertical";
    let first_word = lower.strip_prefix("c_").and_then(|rest| rest.split('_').next());
    FIRST_WORDS.split_whitespace().any(|word| Some(word) == first_word)
}
