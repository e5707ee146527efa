#include "profile/wrappers.h"

#include "base/alloc.h"
#include "profile/filter.h"

#include <fnmatch.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A whole name, with any suffix that a compiler or a symbol's version gave it. */
#define WHOLE(names) "^(" names ")($|[.@( ])"

#define PREFIXES                                                                                   \
    "[emsxz]|p[eg]_?|posix_|libc_|libc_malloc_|default_|g_|monoeg_(g_)?|xml(Mem)?|safe_e?|"        \
    "checked_|x_|CRYPTO_|OPENSSL_|sqlite3_?|sqlite3(Db|Mem)|Py(Mem|Object)_(Raw)?|zend_|ruby_x|"   \
    "av_|uv__|event_mm_|sk_|moz_x?|PR_|SDL_|GC_|gpr_|apr_|hi_|s_"

/* The parts of the standard libraries that run the program's code, which may be inlined there. */
static const char runners[] = "^(std::(__1::)?(thread|jthread|_Function_handler|__function|"
                              "__thread_proxy|__invoke|__future_base|rt::|panic)|"
                              "std::sys(_common)?::.*(thread|backtrace)|core::ops::function::)";

static const char *const built_in[] = {
    runners, /* first, as the exception to the rest */

    /* The C allocator under its usual prefixes. Any prefix would take in grow_by_realloc too. */
    WHOLE("_*(" PREFIXES ")?(try_?)?([Mm]alloc|[Cc]alloc|[Rr]ealloc|[Mm]emalign)(0|x|f|_?n|0_n|"
          "_?[Aa]rray|_usable|_num|_with_flags|_default|_aligned|_zero|_or_die|Atomic|Loc|Zero|64)?"
          "(_internal|_no_tcache)?"),
    WHOLE("_*(" PREFIXES ")?([Ss]trn?dup|wcsdup|[Mm]emdup)(0|2|v|_printf|_vprintf|_impl)?"),
    WHOLE("(__libc_|__interceptor_|___interceptor_|je_|x)?(aligned_alloc|p?valloc|rallocx)|"
          "__libc_malloc_impl|(__)?(mmap|mmap64|mremap|sbrk|brk)"),
    "^(je_|_rjem_|tc_|mi_|_mi_|tcmalloc::|__asan::|__interceptor_|___interceptor_)",

    /* The C library's functions that return memory, and what they grow it with. */
    WHOLE("(__|_IO_|x|g_)?(v?asprintf(_chk|_internal)?|getdelim|getline)|_IO_str_overflow|"
          "_IO_default_xsputn|_obstack_(newchunk|begin|begin_worker)"),

    /* Those of well-known libraries and servers. */
    WHOLE(
        "g_slice_(alloc0?|copy)|g_strconcat|g_aligned_alloc0?|(CRYPTO|OPENSSL)_zalloc|"
        "x?zalloc|xalloc|x[nzi]+alloc|av_mallocz|ngx_(p|pn|pc)?alloc|ngx_palloc_(block|large)|"
        "apr_p[c]?alloc|palloc(0|_extended)?|repalloc|MemoryContextAlloc[A-Za-z]*|"
        "AllocSetAlloc[A-Za-z]*|_?talloc(_zero|_array|_named_const|_with_prefix)?|"
        "_PyObject_(GC_)?New(Var)?|PyType_GenericAlloc|_emalloc_[0-9a-z]+|"
        "sqlite3DbMallocRaw(NN)?|dbMallocRawFinish|mallocWithAlarm|l_alloc|luaM_(malloc|realloc)_|"
        "ruby_xmalloc2|objspace_xmalloc0|Perl_safesys[a-z]+|xmlCharStrn?dup|"
        "_?sds(try)?(new|newlen|dup|empty)|_?sdsMakeRoomFor(NonGreedy)?"),

    /* C++ and Rust: the allocators, and the containers and strings above them. */
    "^(operator new|std::|__gnu_cxx::|__cxa_allocate_exception|absl::.*container_internal::|"
    "boost::(container|unordered)::|QArrayData::)",
    "^(__rustc(\\[[0-9a-f]+\\])?::)?(__rust_|__rdl_|__rg_)(alloc|realloc)",
    "^<*(alloc|core|hashbrown|std)::|^<[^:]* as (alloc|core)::|GlobalAlloc",
};

static regex_t compiled[COUNT_OF(built_in)];

/* Once for the process: it takes longer than most reports do, and a page has several views. */
static void compile_built_in(void)
{
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        struct error err;
        bool ok = filter_compile_one(&compiled[i], "--wrapper", built_in[i], &err);
        alloc_checked(ok ? &compiled[i] : NULL); /* only memory can be lacking */
    }
}

bool wrappers_compile(struct wrappers *wrappers, const char *const *patterns, size_t count,
                      struct error *err)
{
    *wrappers = (struct wrappers){ .patterns = alloc_zeroed(count, sizeof(regex_t)) };
    for (; wrappers->count < count; wrappers->count++) {
        size_t i = wrappers->count;
        if (!filter_compile_one(&wrappers->patterns[i], "--wrapper", patterns[i], err)) {
            wrappers_clear(wrappers);
            return false;
        }
    }
    return true;
}

void wrappers_clear(struct wrappers *wrappers)
{
    for (size_t i = 0; i < wrappers->count; i++)
        regfree(&wrappers->patterns[i]);
    free(wrappers->patterns);
    *wrappers = (struct wrappers){ 0 };
}

bool wrappers_match_file(const char *path)
{
    static const char *const files[] = {
        "new_allocator.h",    "allocator.h",     "alloc_traits.h",
        "allocated_ptr.h",    "stl_*.h",         "vector.tcc",
        "deque.tcc",          "basic_string.*",  "hashtable.h",
        "hashtable_policy.h", "unordered_map.h", "unordered_set.h",
        "unique_ptr.h",       "shared_ptr.h",    "shared_ptr_base.h",
        "alloc.rs",           "raw_vec.rs",      "vec.rs",
        "boxed.rs",           "string.rs",
    };
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        if (fnmatch(files[i], basename(path), 0) == 0)
            return true;
    }
    return false;
}

bool wrappers_match(const struct wrappers *wrappers, const char *name)
{
    for (size_t i = 0; i < wrappers->count; i++) {
        if (regexec(&wrappers->patterns[i], name, 0, NULL, 0) == 0)
            return true;
    }
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, compile_built_in);
    for (size_t i = 0; i < COUNT_OF(built_in); i++) {
        if (regexec(&compiled[i], name, 0, NULL, 0) == 0)
            return built_in[i] != runners;
    }
    return false;
}
