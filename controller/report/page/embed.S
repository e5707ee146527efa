/* The finished page, as a string in the controller. */
    .section .rodata
    .globl html_page
html_page:
    .incbin PAGE
    .byte 0

    .section .note.GNU-stack, "", %progbits
