# Note each file that a Perl process requires, found or not, in the file that $BT_LOOKUPS names.
# $PERL5OPT loads this. It uses no other module, so that the process has loaded what it would have without it.
package BtWatch;

my $log = $ENV{BT_LOOKUPS};
my %noted;

sub note {
    my (undef, $file) = @_;
    return if $noted{$file}++;
    local ($!, $^E, $@, $\, $,, $SIG{__DIE__});
    ($log) = $log =~ /(.*)/s;  # Tests may run in taint mode.
    if (open my $handle, '>>', $log) {
        print {$handle} "$file\n";
        close $handle;
    }
    return;
}

unshift @INC, \&note if $log;
delete $INC{'BtWatch.pm'};
1;
