/* The gate's assembly for x86-64: the stub that is copied for each site, and the way from a stub
 * into the slow path. Neither changes any register but the flags, nor the red zone. */
#include "engine/gate/shared.h"

#define RAX 0
#define RDX 8
#define RCX 16
#define RBX 24
#define RSI 32
#define RDI 40
#define RBP 48
#define RSP 56
#define R(n) (8*n)
#define PATCHED 0x7fffffff
#define RED_ZONE 128
#define DEPTH (GATE_FRAME_SIZE + RED_ZONE)

/* A struct blob_index (x86_64.h). */
.macro list_stub name
    .irp part, site, switch, thread, counter, lane, return, end
    .long \name\()_\part - index
    .endr
.endm
    .section .index, "a"
index:
    .long slow_entry - index
    .long framed_start - index
    .long framed_end - index
    .long call_return - index
    .irp name, count, first, second, product, release_first, release_second
    list_stub \name
    .endr

/* A stub is a struct gate_site, its rarely run code, and then a straight line that runs on into the
 * function's displaced instructions. The controller fills in the operand that ends at each of the
 * labels NAME_switch, NAME_counter and NAME_lane. */
.macro close_stub
    mov RAX(%rsp), %rax
    mov RDX(%rsp), %rdx
    mov RCX(%rsp), %rcx
    lea DEPTH(%rsp), %rsp
.endm

.macro open_stub name
    .balign 64
\name\()_site:
    .space GATE_SITE_DATA
.L\name\()_uncounted:
    mov %rdx, GATE_FRAME_THREAD(%rsp)
    xor %edx, %edx
    jmp 1f
.L\name\()_drawn:
    mov $1, %edx
.L\name\()_counted:
    mov GATE_COUNTER_OWNER(%rcx), %rax
    mov %rax, GATE_FRAME_THREAD(%rsp)
1:  mov %rdx, GATE_FRAME_HIT(%rsp)
    mov %rcx, GATE_FRAME_COUNTER(%rsp)
.L\name\()_slow:
    lea \name\()_site(%rip), %rax
    call *GATE_SITE_ENTRY(%rax)
    test %al, %al
    jz .L\name\()_pass
    /* The slow path has called the function itself, and its results are in the frame. */
    close_stub
\name\()_return:
    ret

    .org \name\()_site + GATE_SITE_SIZE, 0xcc
    lea -DEPTH(%rsp), %rsp
    mov %rax, RAX(%rsp)
    mov %rdx, RDX(%rsp)
    mov %rcx, RCX(%rsp)
    movabs 0, %rax
\name\()_switch:
    test %rax, %rax
    jz .L\name\()_pass
    mov %rax, GATE_FRAME_SHARED(%rsp)
.endm

.macro end_stub name
.L\name\()_pass:
    close_stub
\name\()_end:
.endm

/* Leave in rcx a counter that this thread owns, and so can change without a lock. The controller
 * replaces the first instruction where the kernel does not allow it. */
.macro find_counter name
    rdfsbase %rdx
\name\()_thread:
    imul $DRAW_STEP_32, %edx, %ecx
    shr $(32 - GATE_STRIPE_BITS), %ecx
    shl $GATE_STRIPE_SHIFT, %ecx
    lea PATCHED(%rax,%rcx), %rcx
\name\()_counter:
    cmp %rdx, GATE_COUNTER_OWNER(%rcx)
    jne .L\name\()_uncounted
.endm

/* Samples hits. The slow path has worked out which is the next that it must see. That is read before
 * the count, after which a signal handler could move it past this hit. */
    .section .rodata
    open_stub count
    find_counter count
    mov GATE_COUNTER_NEXT(%rcx), %rax
    mov $1, %edx
    xadd %rdx, (%rcx)
    inc %rdx
    cmp %rax, %rdx
    jae .Lcount_counted
    end_stub count
    .set count_lane, index

/* Samples bytes, by role_lane() and role_may_sample(), with the counter's generator. */
.macro bytes_stub name, size, factor
    open_stub \name
    find_counter \name
    incq (%rcx)
    movabs $DRAW_MULTIPLIER, %rdx
    imul GATE_COUNTER_NEXT(%rcx), %rdx
    mov %rdx, GATE_COUNTER_NEXT(%rcx)
    mov %rdx, GATE_FRAME_WORD(%rsp)
    mov DEPTH(%rsp), %rdx
    cmp \name\()_site+GATE_SITE_CALL_RETURN(%rip), %rdx
    je .L\name\()_drawn
    mov \size, %rax
    .ifnb \factor
    imul \factor, %rax
    jo .L\name\()_drawn
    mov %rax, GATE_FRAME_CALLEE(%rsp)
    .endif
    or $1, %rax
    bsr %rax, %rax
    lea (%rax,%rdx,8), %edx
    lea DEPTH(%rsp), %eax
    shl $ROLE_POINTER_SHIFT, %eax
    add %eax, %edx
    imul $DRAW_STEP_32, %edx, %edx
    shr $(32 - ROLE_LANE_BITS), %edx
    add %edx, %edx
    mov GATE_FRAME_SHARED(%rsp), %rax
    mov PATCHED(%rax,%rdx,8), %rax
\name\()_lane:
    mulq GATE_FRAME_WORD(%rsp)
    .ifnb \factor
    cmp GATE_FRAME_CALLEE(%rsp), %rdx
    .else
    cmp \size, %rdx
    .endif
    jbe .L\name\()_drawn
    end_stub \name
.endm
    bytes_stub first, %rdi
    bytes_stub second, %rsi
    bytes_stub product, %rdi, %rsi

/* Looks a released block up in table_hint(), and then in table_filter(). */
.macro release_stub name, pointer
    open_stub \name
    imul $DRAW_STEP_32, \pointer, %edx
    lea PATCHED(%rax), %rax
\name\()_lane:
    mov %edx, %ecx
    shr $(32 - TABLE_HINT_BITS), %ecx
    cmpw $0, (%rax,%rcx,2)
    je .L\name\()_pass
    shr $(32 - TABLE_FILTER_BITS), %edx
    cmpw $0, (2 << TABLE_HINT_BITS)(%rax,%rdx,2)
    jne .L\name\()_slow
    end_stub \name
    .set \name\()_thread, index
    .set \name\()_counter, index
.endm
    release_stub release_first, %edi
    release_stub release_second, %esi

.macro move_scratch direction
    \direction RSI, %rsi
    \direction RDI, %rdi
    \direction R(8), %r8
    \direction R(9), %r9
    \direction R(10), %r10
    \direction R(11), %r11
.endm
.macro save offset, register
    mov \register, \offset(%rbx)
.endm
.macro load offset, register
    mov \offset(%rbx), \register
.endm

/* Called with the site in rax. From framed_start on, and throughout the C code, rbx points at the
 * frame, so that a sample taken in a signal handler can be unwound past the gate. */
    .text
slow_entry:
    endbr64
    mov %rbx, 8+RBX(%rsp)
    lea 8(%rsp), %rbx
    save GATE_FRAME_SITE, %rax
    mov GATE_SITE_FUNCTION(%rax), %rax
    save GATE_FRAME_FUNCTION, %rax
    move_scratch save
    save RBP, %rbp
    save R(12), %r12
    save R(13), %r13
    save R(14), %r14
    save R(15), %r15
    lea DEPTH(%rbx), %rax
    save RSP, %rax
    jmp framed_start
slow_exit:
    load RBX, %rbx
    ret
framed_start:
    and $-16, %rsp
    mov %rbx, %rdi
    call gate_hit
    test %al, %al
    jnz call_function
leave_slow:
    move_scratch load
    lea -8(%rbx), %rsp
    jmp slow_exit

/* An ordinary call, so no return address is rewritten and a shadow stack stays in step. Every
 * register goes in as it came, and the scratch ones come out as the function left them. */
call_function:
    mov GATE_FRAME_STACK_ARGUMENTS(%rbx), %rcx
    test $1, %cl
    jz 1f
    push %rcx
1:  jrcxz 2f
    push DEPTH(%rbx,%rcx,8)
    dec %rcx
    jmp 1b
2:  move_scratch load
    load RAX, %rax
    load RDX, %rdx
    load RCX, %rcx
    call *GATE_FRAME_CALLEE(%rbx)
call_return:
    .irp register, rax, rdx, rcx, rsi, rdi, r8, r9, r10, r11, r11
    push %\register
    .endr
    mov %rbx, %rdi
    mov %rax, %rsi
    call gate_return
    test %al, %al
    jz leave_slow
    .irp offset, R(11), R(11), R(10), R(9), R(8), RDI, RSI, RCX, RDX, RAX
    pop \offset(%rbx)
    .endr
    jmp leave_slow

    .section .note.GNU-stack, "", @progbits
