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
    .long call_return - index
    .long count_site - index, count_thread - index, count_return - index, count_end - index
    .long bytes_site - index, bytes_thread - index, bytes_return - index, bytes_end - index
    .long release_site - index, 0, 0, release_end - index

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

.macro locate_counter site
    shl $GATE_STRIPE_SHIFT, %rcx
    add \site+GATE_SITE_COUNTER(%rip), %rcx
    add %rax, %rcx
    mov $1, %edx
.endm

/* Leaves the hit's number in rdx and its counter in rcx. The controller replaces the instruction
 * at THREAD where the kernel does not allow it.
 *
 * The first thread to use a stripe owns it, and counts with a plain instruction, which a signal
 * cannot split. Any other that hashes there takes the stripe's twin, with a lock. */
.macro count site, thread, slow
\thread:
    rdfsbase %rdx
    mov %rdx, GATE_FRAME_THREAD(%rsp)
    movabs $DRAW_STEP, %rcx
    imul %rdx, %rcx
    shr $(64 - GATE_STRIPE_BITS), %rcx
    cmp %rdx, GATE_SHARED_OWNERS(%rax,%rcx,8)
    je 8f
    cmpq $0, GATE_SHARED_OWNERS(%rax,%rcx,8)
    jne 7f
    lea GATE_SHARED_OWNERS(%rax,%rcx,8), %rax
    xchg %rax, %rcx
    mov %rax, GATE_FRAME_HIT(%rsp)
    xor %eax, %eax
    lock cmpxchg %rdx, (%rcx)
    mov GATE_FRAME_HIT(%rsp), %rcx
    mov GATE_FRAME_SHARED(%rsp), %rax
    je 8f
7:  add $GATE_OWNED_STRIPES, %ecx
    locate_counter \site
    lock xadd %rdx, (%rcx)
    jmp 9f
8:  locate_counter \site
    xadd %rdx, (%rcx)
9:  mov %rcx, GATE_FRAME_COUNTER(%rsp)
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

    /* If the slow path has called the function itself, its results are in the frame. */
.macro call_slow_or_return site, return, pass
    call_slow \site
    test %al, %al
    jz \pass
    close_stub
\return:
    ret
.endm

/* Load the argument whose offset is at PLACE into REGISTER. */
.macro argument place, register
    movzwq \place(%rip), \register
    mov (%rsp,\register), \register
.endm

.macro save_arguments
    mov %rdi, RDI(%rsp)
    mov %rsi, RSI(%rsp)
    mov %r8, R(8)(%rsp)
    mov %r9, R(9)(%rsp)
.endm

/* Samples hits, by a stride or at random. */
    .section .rodata
    open_stub count_site, 3f
    count count_site, count_thread, 2f
    cmpb $0, count_site+GATE_SITE_IS_ALWAYS_SLOW(%rip)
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
2:  call_slow_or_return count_site, count_return, 3f
3:  close_stub
count_end:

/* Samples bytes: role_lane() and role_may_sample(). */
    open_stub bytes_site, 3f
    save_arguments
    count bytes_site, bytes_thread, 2f
    draw
    mov %rax, GATE_FRAME_MEAN(%rsp)
    argument bytes_site+GATE_SITE_SIZE_PLACE, %rcx
    cmpw $0, bytes_site+GATE_SITE_COUNT_PLACE(%rip)
    je 1f
    argument bytes_site+GATE_SITE_COUNT_PLACE, %rax
    mul %rcx
    jo 2f
    mov %rax, %rcx
1:  mov DEPTH(%rsp), %rax
    cmp bytes_site+GATE_SITE_CALL_RETURN(%rip), %rax
    je 2f
    mov %rcx, %rdx
    or $1, %rdx
    bsr %rdx, %rdx
    shl $6, %rax
    add %rdx, %rax
    movabs $DRAW_STEP, %rdx
    imul %rdx, %rax
    shr $(64 - ROLE_LANE_BITS), %rax
    shl $4, %rax
    add bytes_site+GATE_SITE_LANE(%rip), %rax
    add GATE_FRAME_SHARED(%rsp), %rax
    mov (%rax), %rax
    mulq GATE_FRAME_MEAN(%rsp)
    cmp %rcx, %rdx
    ja 3f
2:  call_slow_or_return bytes_site, bytes_return, 3f
3:  close_stub
bytes_end:

/* Looks a released block up in table_filter(). */
    open_stub release_site, 3f
    save_arguments
    argument release_site+GATE_SITE_POINTER_PLACE, %rcx
    movabs $DRAW_STEP, %rdx
    imul %rdx, %rcx
    shr $(64 - TABLE_FILTER_BITS), %rcx
    add release_site+GATE_SITE_LANE(%rip), %rax
    cmpw $0, (%rax,%rcx,2)
    je 3f
    call_slow release_site
3:  close_stub
release_end:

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
