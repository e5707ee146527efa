#include "engine/families.h"

#include "base/alloc.h"

/* clang-format off */
#define ALLOCATES(size) { .kind = ROLE_ALLOCATE, .size_at = (size) }
#define ALLOCATES_ARRAY(count, size) { .kind = ROLE_ALLOCATE, .size_at = (size), .count_at = (count) }
#define RESIZES(pointer, size) { .kind = ROLE_ALLOCATE, .pointer_at = (pointer), .size_at = (size) }
#define RESIZES_ARRAY(pointer, count, size) \
    { .kind = ROLE_ALLOCATE, .pointer_at = (pointer), .size_at = (size), .count_at = (count) }
#define CONSUMES(pointer, size) \
    { .kind = ROLE_ALLOCATE, .pointer_at = (pointer), .size_at = (size), .result = RESULT_CONSUMES }
#define STORES(size) { .kind = ROLE_ALLOCATE, .size_at = (size), .result = RESULT_STORED }
#define ROUNDS(size) { .kind = ROLE_ALLOCATE, .size_at = (size), .result = RESULT_ROUNDED }
#define COPIES(string, limit) { .kind = ROLE_ALLOCATE, .string_at = (string), .size_at = (limit) }
#define THROWS(size) { .kind = ROLE_ALLOCATE, .size_at = (size), .may_throw = true }
#define THROWS_ALIGNED { .kind = ROLE_ALLOCATE, .size_at = 1, .may_throw = true, .swaps = true }
#define RESIZES_IN_PLACE \
    { .kind = ROLE_ALLOCATE, .pointer_at = 1, .size_at = 2, .result = RESULT_IN_PLACE }
#define MAPS(which, size) { .kind = (which), .pointer_at = 1, .size_at = (size) }
#define RELEASES { .kind = ROLE_RELEASE, .pointer_at = 1 }

#define ROW(name, ...) { (name), __VA_ARGS__, NULL, NULL, NULL }
#define NEW(name, role, stand_in, nothrow) { (name), role, "operator new", (stand_in), (nothrow) }
#define NEW_ARRAY(name, role, stand_in, nothrow) { (name), role, "operator new[]", (stand_in), (nothrow) }
#define DELETE(name) { (name), RELEASES, "operator delete", NULL, NULL }

static const struct family_member c_members[] = {
    ROW("malloc", ALLOCATES(1)),
    ROW("calloc", ALLOCATES_ARRAY(1, 2)),
    ROW("realloc", RESIZES(1, 2)),
    ROW("reallocarray", RESIZES_ARRAY(1, 2, 3)),
    ROW("reallocf", CONSUMES(1, 2)),
    ROW("aligned_alloc", ALLOCATES(2)),
    ROW("memalign", ALLOCATES(2)),
    ROW("posix_memalign", STORES(3)),
    ROW("valloc", ALLOCATES(1)),
    ROW("pvalloc", ROUNDS(1)),
    ROW("free", RELEASES),
    ROW("cfree", RELEASES),
    ROW("free_sized", RELEASES),
    ROW("free_aligned_sized", RELEASES),
};

/* With a size_t of 64 bits (m), and the commonest with one of 32 (j). */
static const struct family_member cxx_members[] = {
    NEW("_Znwm", THROWS(1), "malloc", "_ZnwmRKSt9nothrow_t"),
    NEW("_ZnwmRKSt9nothrow_t", ALLOCATES(1), NULL, NULL),
    NEW("_ZnwmSt11align_val_t", THROWS_ALIGNED, "aligned_alloc", "_ZnwmSt11align_val_tRKSt9nothrow_t"),
    NEW("_ZnwmSt11align_val_tRKSt9nothrow_t", ALLOCATES(1), NULL, NULL),
    NEW_ARRAY("_Znam", THROWS(1), "malloc", "_ZnamRKSt9nothrow_t"),
    NEW_ARRAY("_ZnamRKSt9nothrow_t", ALLOCATES(1), NULL, NULL),
    NEW_ARRAY("_ZnamSt11align_val_t", THROWS_ALIGNED, "aligned_alloc", "_ZnamSt11align_val_tRKSt9nothrow_t"),
    NEW_ARRAY("_ZnamSt11align_val_tRKSt9nothrow_t", ALLOCATES(1), NULL, NULL),
    NEW("_Znwj", THROWS(1), NULL, NULL),
    NEW("_ZnwjRKSt9nothrow_t", ALLOCATES(1), NULL, NULL),
    NEW_ARRAY("_Znaj", THROWS(1), NULL, NULL),
    NEW_ARRAY("_ZnajRKSt9nothrow_t", ALLOCATES(1), NULL, NULL),
    DELETE("_ZdlPv"), DELETE("_ZdlPvm"), DELETE("_ZdlPvj"), DELETE("_ZdlPvRKSt9nothrow_t"),
    DELETE("_ZdlPvSt11align_val_t"), DELETE("_ZdlPvmSt11align_val_t"),
    DELETE("_ZdlPvSt11align_val_tRKSt9nothrow_t"),
    DELETE("_ZdaPv"), DELETE("_ZdaPvm"), DELETE("_ZdaPvj"), DELETE("_ZdaPvRKSt9nothrow_t"),
    DELETE("_ZdaPvSt11align_val_t"), DELETE("_ZdaPvmSt11align_val_t"),
    DELETE("_ZdaPvSt11align_val_tRKSt9nothrow_t"),
};

/* For allocators that have their own, which need not enter malloc, and for musl, whose own have no
 * unwind information. */
static const struct family_member string_members[] = {
    ROW("strdup", COPIES(1, 0)),
    ROW("__strdup", COPIES(1, 0)),
    ROW("strndup", COPIES(1, 2)),
};

static const struct family_member mapping_members[] = {
    ROW("mmap", MAPS(ROLE_MAP, 2)),
    ROW("mmap64", MAPS(ROLE_MAP, 2)),
    ROW("mremap", MAPS(ROLE_REMAP, 3)),
    ROW("munmap", MAPS(ROLE_UNMAP, 2)),
};

static const struct family_member jemalloc_members[] = {
    ROW("mallocx", ALLOCATES(1)),
    ROW("rallocx", RESIZES(1, 2)),
    ROW("xallocx", RESIZES_IN_PLACE),
    ROW("dallocx", RELEASES),
    ROW("sdallocx", RELEASES),
};

/* Besides the C family with the prefix tc_. */
static const struct family_member tcmalloc_members[] = {
    ROW("tc_malloc_skip_new_handler", ALLOCATES(1)),
    NEW("tc_new", THROWS(1), "tc_malloc", NULL),
    NEW("tc_new_nothrow", ALLOCATES(1), NULL, NULL),
    NEW("tc_new_aligned", THROWS_ALIGNED, "tc_memalign", NULL),
    NEW("tc_new_aligned_nothrow", ALLOCATES(1), NULL, NULL),
    NEW_ARRAY("tc_newarray", THROWS(1), "tc_malloc", NULL),
    NEW_ARRAY("tc_newarray_nothrow", ALLOCATES(1), NULL, NULL),
    NEW_ARRAY("tc_newarray_aligned", THROWS_ALIGNED, "tc_memalign", NULL),
    NEW_ARRAY("tc_newarray_aligned_nothrow", ALLOCATES(1), NULL, NULL),
    DELETE("tc_delete"), DELETE("tc_delete_sized"), DELETE("tc_delete_nothrow"),
    DELETE("tc_delete_aligned"), DELETE("tc_delete_sized_aligned"),
    DELETE("tc_delete_aligned_nothrow"),
    DELETE("tc_deletearray"), DELETE("tc_deletearray_sized"), DELETE("tc_deletearray_nothrow"),
    DELETE("tc_deletearray_aligned"), DELETE("tc_deletearray_sized_aligned"),
    DELETE("tc_deletearray_aligned_nothrow"),
};

/* Each has a twin that takes a heap first. */
#define TWINS(name, shape, ...) \
    ROW("mi_" name, shape(__VA_ARGS__)), ROW("mi_heap_" name, shape##_IN_HEAP(__VA_ARGS__))
#define ALLOCATES_IN_HEAP(size) ALLOCATES((size) + 1)
#define ALLOCATES_ARRAY_IN_HEAP(count, size) ALLOCATES_ARRAY((count) + 1, (size) + 1)
#define RESIZES_IN_HEAP(pointer, size) RESIZES((pointer) + 1, (size) + 1)
#define RESIZES_ARRAY_IN_HEAP(pointer, count, size) RESIZES_ARRAY((pointer) + 1, (count) + 1, (size) + 1)

/* Besides the C and string families with the prefix mi_. */
static const struct family_member mimalloc_members[] = {
    ROW("mi_heap_malloc", ALLOCATES(2)),
    ROW("mi_heap_calloc", ALLOCATES_ARRAY(2, 3)),
    ROW("mi_heap_realloc", RESIZES(2, 3)),
    ROW("mi_heap_reallocf", CONSUMES(2, 3)),
    ROW("mi_heap_strdup", COPIES(2, 0)),
    ROW("mi_heap_strndup", COPIES(2, 3)),
    ROW("mi_zalloc_small", ALLOCATES(1)),
    ROW("mi_expand", RESIZES(1, 2)),
    TWINS("zalloc", ALLOCATES, 1),
    TWINS("malloc_small", ALLOCATES, 1),
    TWINS("malloc_aligned", ALLOCATES, 1),
    TWINS("malloc_aligned_at", ALLOCATES, 1),
    TWINS("zalloc_aligned", ALLOCATES, 1),
    TWINS("zalloc_aligned_at", ALLOCATES, 1),
    TWINS("mallocn", ALLOCATES_ARRAY, 1, 2),
    TWINS("calloc_aligned", ALLOCATES_ARRAY, 1, 2),
    TWINS("calloc_aligned_at", ALLOCATES_ARRAY, 1, 2),
    TWINS("rezalloc", RESIZES, 1, 2),
    TWINS("realloc_aligned", RESIZES, 1, 2),
    TWINS("realloc_aligned_at", RESIZES, 1, 2),
    TWINS("rezalloc_aligned", RESIZES, 1, 2),
    TWINS("rezalloc_aligned_at", RESIZES, 1, 2),
    TWINS("reallocn", RESIZES_ARRAY, 1, 2, 3),
    TWINS("recalloc", RESIZES_ARRAY, 1, 2, 3),
    TWINS("recalloc_aligned", RESIZES_ARRAY, 1, 2, 3),
    TWINS("recalloc_aligned_at", RESIZES_ARRAY, 1, 2, 3),
    NEW("mi_new", THROWS(1), "mi_malloc", NULL),
    NEW("mi_new_nothrow", ALLOCATES(1), NULL, NULL),
    NEW("mi_new_aligned", THROWS_ALIGNED, "mi_memalign", NULL),
    NEW("mi_new_aligned_nothrow", ALLOCATES(1), NULL, NULL),
    NEW("mi_heap_alloc_new", THROWS(2), "mi_heap_malloc", NULL),
    ROW("mi_free_size", RELEASES),
    ROW("mi_free_aligned", RELEASES),
    ROW("mi_free_size_aligned", RELEASES),
};
/* clang-format on */

const struct family c_family = { c_members, COUNT_OF(c_members) };
const struct family cxx_family = { cxx_members, COUNT_OF(cxx_members) };
const struct family string_family = { string_members, COUNT_OF(string_members) };
const struct family mapping_family = { mapping_members, COUNT_OF(mapping_members) };
const struct family jemalloc_family = { jemalloc_members, COUNT_OF(jemalloc_members) };
const struct family tcmalloc_family = { tcmalloc_members, COUNT_OF(tcmalloc_members) };
const struct family mimalloc_family = { mimalloc_members, COUNT_OF(mimalloc_members) };
