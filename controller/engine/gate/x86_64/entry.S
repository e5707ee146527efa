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
#define RED_ZONE 128
#define DEPTH (GATE_FRAME_SIZE + RED_ZONE)

/* A struct blob_index (x86_64.h). */
    .section .index, "a"
index:
    .long slow_entry - index
    .long framed_start - index
    .long framed_end - index
    .long 0
    .long count_site - index, count_thread - index, count_end - index

/* A stub is a struct gate_site and then this code, which runs on into the function's displaced
 * instructions. SITE is the label of the former. */
.macro open_stub site, pass
    .balign 64
\site:
    .space GATE_SITE_SIZE
    lea -DEPTH(%rsp), %rsp
    mov %rax, RAX(%rsp)
    mov %rdx, RDX(%rsp)
    mov %rcx, RCX(%rsp)
    mov \site+GATE_SITE_SWITCH(%rip), %rax
    mov (%rax), %rax
    test %rax, %rax
    jz \pass
    mov %rax, GATE_FRAME_SHARED(%rsp)
.endm

/* Leaves the hit's number in rdx and its counter in rcx. The controller replaces the instruction
 * at THREAD where the kernel does not allow it. */
.macro count site, thread, slow
\thread:
    rdfsbase %rcx
    mov %rcx, GATE_FRAME_THREAD(%rsp)
    movabs $DRAW_STEP, %rdx
    imul %rdx, %rcx
    shr $(64 - GATE_STRIPE_BITS), %rcx
    shl $GATE_STRIPE_SHIFT, %rcx
    add \site+GATE_SITE_COUNTER(%rip), %rcx
    add %rax, %rcx
    mov $1, %edx
    lock xadd %rdx, (%rcx)
    inc %rdx
    mov %rdx, GATE_FRAME_HIT(%rsp)
    cmp $1, %rdx
    je \slow
.endm

/* draw_word() of the counter at rcx and the hit in rdx, into rax. */
.macro draw
    movabs $DRAW_STEP, %rax
    imul %rdx, %rax
    add GATE_COUNTER_SALT(%rcx), %rax
    movabs $DRAW_MIX, %rcx
    .rept 2
    mov %rax, %rdx
    shr $32, %rdx
    xor %rdx, %rax
    imul %rcx, %rax
    .endr
.endm

.macro call_slow site
    lea \site(%rip), %rax
    call *GATE_SITE_ENTRY(%rax)
.endm

.macro close_stub
    mov RAX(%rsp), %rax
    mov RDX(%rsp), %rdx
    mov RCX(%rsp), %rcx
    lea DEPTH(%rsp), %rsp
.endm

    .section .rodata
    open_stub count_site, 3f
    count count_site, count_thread, 2f
    cmpb $0, count_site+GATE_SITE_ANNOUNCEMENT(%rip)
    jne 2f
    cmpq $0, GATE_SHARED_EVERY(%rax)
    je 1f
    imul GATE_SHARED_INVERSE(%rax), %rdx
    mov GATE_SHARED_ROTATION(%rax), %ecx
    ror %cl, %rdx
    cmp GATE_SHARED_LIMIT(%rax), %rdx
    ja 3f
    jmp 2f
1:  add count_site+GATE_SITE_LANE(%rip), %rax
    mov (%rax), %rax
    mov %rax, GATE_FRAME_MEAN(%rsp)
    draw
    mulq GATE_FRAME_MEAN(%rsp)
    test %rdx, %rdx
    jnz 3f
2:  call_slow count_site
3:  close_stub
count_end:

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
    move_scratch load
    lea -8(%rbx), %rsp
    jmp slow_exit

    .section .note.GNU-stack, "", @progbits
