/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Preloaded, this stands in for the kernel's IPMI driver under the real FreeIPMI. The device is a
 * plain file, which holds the watts that its BMC reports, or "hang". */
#include <dlfcn.h>
#include <linux/ipmi.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

static struct ipmi_req request;

static int reply(int fd, struct ipmi_recv *answer)
{
    char text[16] = "";
    unsigned char data[19] = {0, 0xdc, [18] = 0x40};

    while (pread(fd, text, sizeof text - 1, 0) >= 0 && strncmp(text, "hang", 4) == 0)
        usleep(10000);
    long watts = strtol(text, NULL, 10);

    data[0] = request.msg.netfn == 0x2c && request.msg.cmd == 0x02 ? 0 : 0xc1;
    data[2] = (unsigned char)watts;
    data[3] = (unsigned char)(watts >> 8);
    data[8] = 77; /* the mean, which is not what is wanted */
    answer->recv_type = IPMI_RESPONSE_RECV_TYPE;
    answer->msgid = request.msgid;
    answer->msg.netfn = request.msg.netfn | 1;
    answer->msg.cmd = request.msg.cmd;
    answer->msg.data_len = sizeof data;
    memcpy(answer->msg.data, data, sizeof data);
    return 0;
}

int ioctl(int fd, unsigned long code, ...)
{
    int (*next)(int, unsigned long, ...);
    va_list arguments;

    va_start(arguments, code);
    void *argument = va_arg(arguments, void *);

    va_end(arguments);
    if (code == IPMICTL_SEND_COMMAND)
        request = *(struct ipmi_req *)argument;
    if (code == IPMICTL_RECEIVE_MSG_TRUNC)
        return reply(fd, argument);
    if (_IOC_TYPE(code) == IPMI_IOC_MAGIC)
        return 0;
    *(void **)&next = dlsym(RTLD_NEXT, "ioctl");
    return next(fd, code, argument);
}
