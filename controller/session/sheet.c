#include "session/sheet.h"

#include <stdlib.h>

void sheet_destroy(struct sheet *sheet)
{
    if (!sheet)
        return;
    interner_clear(&sheet->names);
    free(sheet->rows);
    free(sheet->links);
    free(sheet);
}
